"""Group sections into documents. What tells an agent how to work is a crystal, and what it may look up is a page."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.files.adoption import wording
from graphmem.files.adoption.sections import Instructions, Section
from graphmem.language.crystal import cues, extract, rules_in
from graphmem.statements.filing import short_key
from graphmem.text.markdown.generated import with_fields
from graphmem.text.markdown.guidelines import FIELD
from graphmem.text.markdown.passages import Passage, bare_title
from graphmem.text.tokens import count_tokens

_LEAST_TOPIC_TOKENS = 200
_STRATEGY_SHARE = 0.25
_MOST_CODE_TOKENS = 150


@dataclass(eq=False)
class Topic:
    """The sections of one file, or of its guides, that make one document."""

    title: str
    sections: list[Section] = field(default_factory=list)

    @property
    def key(self) -> str:
        return short_key(self.title.removesuffix(".md"))

    @cached_property
    def text(self) -> str:
        return self.text_of(self.passages())

    def passages(
        self, pick: Callable[[Section], Iterable[Passage]] = lambda section: section.passages
    ) -> list[Passage]:
        """Return the passages that `pick` takes from each section, with the headings and leads above them."""
        picked = ((section, each) for section in self.sections for each in pick(section))
        found = {above for section, each in picked for above in (*section.trail, *each.leads, each)}
        return [each for file in self._files for each in file.passages if each in found]

    def text_of(self, passages: Collection[Passage]) -> str:
        """Join these passages. Each guide repeats its file's title, which is kept only once."""
        wanted, parts = set(passages), list[str]()
        for file in self._files:
            own = [each for each in file.passages if each in wanted]
            titles = [each for each in own if file.is_title(each)][not parts :]
            parts += filter(None, [file.text_of([each for each in own if each not in titles])])
        return "\n\n".join(parts) + "\n"

    @property
    def _files(self) -> list[Instructions]:
        return list(dict.fromkeys(section.file for section in self.sections))


def is_guidance(section: Section, judge: Callable[[str], bool]) -> bool:
    """Say whether a section tells an agent how to work.

    Its heading or its wording decides, or else the gate's judge, which recognises a terse rule.
    """
    if any(map(cues.RULES_FOLLOW.search, section.titles)):
        return True
    if 2 * sum(wording.defines(each.plain) for each in section.prose) >= len(section.prose) > 0:
        return False
    prose = sum(count_tokens(each.plain) for each in section.prose)
    body = section.file.text_of([each for each in section.passages if each.form != "heading"])
    if count_tokens(extract(body)) > _STRATEGY_SHARE * prose:
        return True
    sample = [each.plain for each in section.prose if not each.is_label][:4]
    return bool(sample) and sum(map(judge, sample)) >= len(sample) / 2


def strategy_of(section: Section, *, guidance: bool) -> list[Passage]:
    """Return the passages that a crystal keeps: every rule, and of guidance all but its sample code."""
    is_background = not guidance or wording.is_background(section.title)

    def keeps(passage: Passage) -> bool:
        if passage.form == "code":
            is_sample = passage.lead and wording.is_background(bare_title(passage.lead.plain))
            return not is_background and not is_sample and count_tokens(passage.text) <= _MOST_CODE_TOKENS
        return passage.is_prose and not passage.is_label and (guidance or bool(rules_in(passage.text)))

    kept = set(filter(keeps, section.passages))
    return [each for each in section.passages if each in kept or (each.lead in kept and each.form == "item")]


def group(sections: Sequence[Section], most: int) -> list[Topic]:
    """Group sections by their outermost heading.

    The `most` largest groups get a document each, and the others share one for each file.
    """
    by_heading: dict[tuple[str, str], list[Section]] = defaultdict(list)
    for section in sections:
        by_heading[section.file.source, section.titles[0] if section.titles else ""].append(section)
    sizes = {key: sum(count_tokens(each.text) for each in run) for key, run in by_heading.items() if key[1]}
    largest = {key for key in sorted(sizes, key=lambda key: -sizes[key])[:most] if sizes[key] >= _LEAST_TOPIC_TOKENS}
    topics: dict[tuple[str, str], Topic] = {}
    for (path, title), run in by_heading.items():
        own = title if (path, title) in largest else ""
        topics.setdefault((path, own), Topic(own[:100] or path[-100:])).sections.extend(run)
    return list(topics.values())


def crystal_text(topic: Topic, kept: Sequence[Passage]) -> str:
    headings = list(dict.fromkeys(section.titles[-1] for section in topic.sections if section.titles))
    summary = ("、" if wording.is_chinese("".join(headings)) else ", ").join(headings[:5]) or topic.title
    text = with_fields(topic.text_of(kept), {"title": topic.title, "summary": summary})
    return text.replace("---\n", f"---\n{FIELD}: true\n", 1)
