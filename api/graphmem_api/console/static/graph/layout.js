// Where nodes go: links pull, nodes push, and labels keep clear of each other. The same graph always looks the same.

const TICKS = 260;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const PUSH = 520;
const SIDE_MARGINS = 220;
const MOST_STRETCH = 1.5;
const ROW = 50; // the height of a node with its label

/**
 * Each node has `id`, `community` and the `width` of its label. Those in `placed` start there and move little,
 * so that a graph keeps its shape as it grows. `room` is the `{ width, height }` to fill.
 */
export function arrange(nodes, links, placed, room) {
  const bodies = new Map(nodes.map((node) => [node.id, { ...node, vx: 0, vy: 0, near: [] }]));
  const springs = links.map(({ source, target }) => [bodies.get(source), bodies.get(target)]);
  for (const [a, b] of springs) {
    a.near.push(b);
    b.near.push(a);
  }
  const all = [...bodies.values()];
  scatter(all, placed);
  for (let tick = 0; tick < TICKS; tick++) {
    const heat = 0.985 ** tick;
    for (const [a, b] of springs) pull(a, b, heat);
    for (let i = 0; i < all.length; i++) {
      for (let j = 0; j < i; j++) {
        push(all[i], all[j], heat);
        if (tick > TICKS / 2) separate(all[i], all[j]);
      }
    }
    for (const body of all) move(body, heat, room.width / room.height || 1);
  }
  stretch(all, "x", room.width - SIDE_MARGINS);
  stretch(all, "y", room.height - 3 * ROW);
  return new Map(all.map(({ id, x, y }) => [id, { x, y }]));
}

/** A new node starts beside a neighbour that has a place, or else with its community. */
function scatter(bodies, placed) {
  const onSpiral = (n, spacing, { x, y }) => ({
    x: x + spacing * Math.sqrt(n) * Math.cos(n * GOLDEN_ANGLE),
    y: y + spacing * Math.sqrt(n) * Math.sin(n * GOLDEN_ANGLE),
  });
  bodies.forEach((body, n) => {
    const anchor =
      body.near.map(({ id }) => placed.get(id)).find(Boolean) ?? onSpiral(body.community, 220, { x: 0, y: 0 });
    Object.assign(body, placed.get(body.id) ?? onSpiral(n + 1, 8, anchor), { give: placed.has(body.id) ? 0.3 : 1 });
  });
}

function pull(a, b, heat) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const [distance, degrees] = [Math.hypot(dx, dy) || 1, [a.near.length, b.near.length]];
  const rest = 50 + 17 * Math.sqrt(Math.max(...degrees));
  const stiffness = (a.community === b.community ? 0.7 : 0.2) / Math.min(...degrees);
  const force = ((distance - rest) / distance) * stiffness * heat;
  const share = degrees[1] / (degrees[0] + degrees[1]); // the one with fewer links gives way
  nudge(a, dx * force * share, dy * force * share);
  nudge(b, -dx * force * (1 - share), -dy * force * (1 - share));
}

function push(a, b, heat) {
  const dx = b.x - a.x;
  const dy = b.y - a.y;
  const force = (PUSH * heat) / Math.max(dx * dx + dy * dy, 100);
  nudge(a, -dx * force, -dy * force);
  nudge(b, dx * force, dy * force);
}

function separate(a, b) {
  const overlapX = (a.width + b.width) / 2 + 10 - Math.abs(b.x - a.x);
  const overlapY = ROW - Math.abs(b.y - a.y);
  if (overlapX <= 0 || overlapY <= 0) return;
  const dx = overlapX < overlapY ? (Math.sign(b.x - a.x) * overlapX) / 3 : 0;
  const dy = overlapX < overlapY ? 0 : ((Math.sign(b.y - a.y) || 1) * overlapY) / 3;
  nudge(a, -dx, -dy);
  nudge(b, dx, dy);
}

/** Gravity is weaker along the window's longer side, so that the graph takes the window's shape. */
function move(body, heat, aspect) {
  const [gravity, bias] = [0.09 * heat, Math.sqrt(Math.min(Math.max(aspect, 0.5), 2))];
  body.vx = (body.vx - (body.x * gravity) / bias) * 0.6;
  body.vy = (body.vy - body.y * gravity * bias) * 0.6;
  body.x += body.vx * body.give;
  body.y += body.vy * body.give;
}

/** A small graph takes some of the room that is left. */
function stretch(bodies, axis, length) {
  const places = bodies.map((body) => body[axis]);
  const factor = length / (Math.max(...places) - Math.min(...places) || 1);
  for (const body of bodies) body[axis] *= Math.min(Math.max(factor, 1), MOST_STRETCH);
}

function nudge(body, dx, dy) {
  body.vx += dx;
  body.vy += dy;
}
