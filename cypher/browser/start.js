// The private Neo4j serves this beside Browser, whose settings it can therefore reach. It adds the style, the saved
// questions and the guide to them, and goes on to Browser with the query string that it was given.

const FOLDER = "graphmem";
const kit = await (await fetch("kit.json", { cache: "no-store" })).json();

function update(name, blank, change) {
  const key = `neo4j.${name}`;
  localStorage.setItem(key, JSON.stringify(change(JSON.parse(localStorage.getItem(key)) ?? blank)));
}

const theirs = (items) => items.filter((item) => !String(item.id).startsWith(FOLDER));
const ours = kit.questions.map(({ name, cypher }) => ({ id: `${FOLDER}-${name}`, folder: FOLDER, content: cypher }));

// Of several rules that fit a node, the last wins.
update("grass", {}, (rules) => ({
  ...Object.fromEntries(Object.entries(rules).filter(([selector]) => !(selector in kit.style))),
  ...kit.style,
}));
update("folders", [], (folders) => [...theirs(folders), { id: FOLDER, name: FOLDER }]);
update("documents", [], (saved) => [...theirs(saved), ...ours]);
update("settings", {}, ({ initCmd = ":play start", ...settings }) => ({
  ...settings,
  initCmd: initCmd === ":play start" ? `:guide ${new URL("guide.html", location)}` : initCmd,
  allowCrashReports: false,
  allowUserStats: false,
}));

location.replace(`../${location.search}`);
