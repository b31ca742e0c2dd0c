"""Find the passages of a Markdown file that are confidential, and so must not be shared."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from graphmem.language.confidentiality import is_confidential
from graphmem.text.markdown import slim_file
from graphmem.text.markdown.front_matter import is_private_note, is_public_note, split_front_matter
from graphmem.text.markdown.passages import Passage, bare_title, plain, read_passages

_MARKING = re.compile(
    # It calls the text private,
    r"(?:^|(?<=[:,—–/&-] )|\b(?:my|our|strictly|highly|and|keep) )(?:private|confidential|top secret)"
    r"(?: (?:notes?|info\w*|details|context|matters|stuff|life|section|memor\w+|thoughts))?\s*+(?:$|[:,—–]|- )"
    r"|\b(?:private|confidential) (?:notes?|matters|stuff)\b|^(?:my )?personal(?: (?:notes?|matters|life|stuff))?$"
    r"|私[人密](?![仓倉库庫网網云雲链鏈频頻])|[个個]人[隐隱]私$|[机機绝絕]密(?![性计計])|保密(?![规規协協要原制性])"
    # or says not to pass it on,
    r"|\b(?:do not|don['’]t|not to be) shared?(?: this)?\W*+$|\bunder (?:an )?nda\b"
    r"|\bnot for (?:the )?(?:team|others|sharing|circulation|distribution|forwarding)\W*+$"
    r"|勿(?:外[传傳]|分享)|不(?:要|可)?(?:公[开開]|分享|共享|外[传傳])\W*+$|(?:[别別勿]|不要)[往对對]外[说說讲講传傳]"
    # or limits its readers.
    r"|\b(?:eyes|me|managers?|management|leads|leadership|exec\w*|founders|board|hr) only\b"
    r"|[仅僅只]限?.{1,8}(?:查看|可[见見]|[阅閱][读讀]|知悉)\W*+$"
    r"|[仅僅只][限供] ?(?:管理[层層]|高[管层層]|[领領][导導][层層]?|[经經]理|主管"
    r"|[创創]始人|董事[会會]?|人事|hr|本人)\W*+$",
    re.I,
)
_LONGEST_LABEL = 60  # characters; anything longer is a sentence
_LABEL = re.compile(rf"(?:^|[.!?] |[。！？])([^:：—–.!?。！？]{{1,{_LONGEST_LABEL}}}?)(?:[:：—–]| - )")
_BOLD_OPENING = re.compile(r"^([^\w*]*+(?:\* )?)\*\*([^*]++)\*\* ?(?=\w)")
_ASIDE = re.compile(r"[(（\[【〔]([^()（）\[\]【】〔〕]++)")
_INNER_TITLE = re.compile(r"<summary>(.*?)</summary>|\[!\w++\][+-]? (.+)", re.I)  # of a folded block, or of a callout
_LEVELS = ("visibility", "classification", "sensitivity", "access", "密级")
_CLOSED = ("private", "confidential", "secret", "私密", "机密", "保密")
_TAG = re.compile(
    r"(?:<|(?:<!--|%%|[-=*]{3,}+)\s*+)(?:(/|end\W)|(?:begin|start)\W)?\s*+(?:private|confidential)"
    r"(?:\W(?:begin|start|(end)))?\s*+(?:(?:--)?>|%%|[-=*]{3,}+)",
    re.I,
)
_CALLOUT = re.compile(r"\[!(?:private|confidential)\]|(?<!\S)#(?:private|confidential|私密|机密)(?!\S)", re.I)
_CODE = re.compile(r"`[^`]*+`")
_NOT_A_REQUEST = re.compile(
    r"^\W*+private [—–-] for (?!(?:you|me|my)\b)"  # an option that is explained
    r"|\b(?:do not|don['’]t|never) share (?:secret|token|key|password|credential)s\b",  # a rule
    re.I,
)


def private_lines(text: str) -> list[range]:
    """Return the line numbers, counted from 1, of each private passage of a Markdown text, in order."""
    passages = read_passages(text)
    private = private_passages(text, passages)
    return [each.lines for each in passages if each in private]


def private_passages(text: str, passages: Sequence[Passage]) -> set[Passage]:
    """Find each passage that asks for confidence, and all that it leads or heads.

    A section's opening paragraph speaks for the whole section.
    """
    if is_private_note(text) or _is_classified(text):
        return set(passages)
    if is_public_note(text):
        return set()
    asking = set(filter(_asks, passages))
    asking |= {above for above, each in pairwise(passages) if each in asking and _opens(above, each)}
    asking |= {below for each, below in pairwise(passages) if each in asking and _is_opening_tag(each)}
    asking.update(_between_tags(passages), _folded_under(asking, passages))
    return {each for each in passages if not asking.isdisjoint((each, *each.leads, *_headings_above(each)))}


def _asks(passage: Passage) -> bool:
    """Say whether a passage asks for confidence, in a sentence or by a marking."""
    if passage.form == "code":
        return is_confidential(passage.plain)
    said = _own_words(passage.plain)
    return is_confidential(said) or bool(_CALLOUT.search(said)) or any(map(_MARKING.search, _labels(passage, said)))


def _labels(passage: Passage, said: str) -> Iterator[str]:
    """Yield each piece of a passage that may be a marking: a title, a label before a colon, or a bracketed aside."""
    if passage.form == "heading" or (passage.is_label and len(said) <= _LONGEST_LABEL):
        yield bare_title(said)
    yield from (each[1] or each[2] or "" for each in _INNER_TITLE.finditer(passage.text))
    yield from _ASIDE.findall(said)
    for line in passage.text.split("\n") if passage.form != "heading" else ():
        yield from map(bare_title, _LABEL.findall(_own_words(plain(_BOLD_OPENING.sub(r"\1\2: ", line)))))


def _own_words(text: str) -> str:
    """Remove comment marks, code, and the phrases that only look like a request for confidence."""
    return _NOT_A_REQUEST.sub("", _CODE.sub("``", text.removeprefix("<!--").removesuffix("-->").strip()))


def _is_classified(text: str) -> bool:
    """Say whether the front matter marks the whole note, as `confidential: true` or `visibility: private` does."""
    fields = {name.casefold(): str(value).strip().casefold() for name, value in split_front_matter(text)[0].items()}
    is_flagged = any(fields.get(name) in ("true", "yes", "是") for name in ("confidential", "机密", "保密"))
    return is_flagged or any(fields.get(name) in _CLOSED for name in _LEVELS)


def _between_tags(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Yield the passages from each `<private>` or `<!-- private -->` to the tag that closes it, if one does."""
    opened: int | None = None
    for number, passage in enumerate(passages):
        for tag in _TAG.finditer(_CODE.sub("", passage.text)) if passage.form != "code" else ():
            if not (tag[1] or tag[2]):
                opened = number if opened is None else opened
            elif opened is not None:
                yield from passages[opened : number + 1]
                opened = None


def _folded_under(asking: set[Passage], passages: Sequence[Passage]) -> list[Passage]:
    """List the passages of each `<details>` block whose summary asks for confidence."""
    folded, is_inside = [], False
    for passage in passages:
        is_inside |= passage in asking and "<summary>" in passage.text
        folded += [passage] * is_inside
        is_inside &= "</details>" not in passage.text
    return folded


def _opens(above: Passage, passage: Passage) -> bool:
    """Say whether a passage is the opening paragraph under this heading."""
    return above.form == "heading" and passage.form in ("text", "markup") and not _TAG.search(passage.text)


def _is_opening_tag(passage: Passage) -> bool:
    """Say whether a passage is only a tag such as `<!-- private -->`, and so marks what is below it."""
    tag = _TAG.fullmatch(passage.text.strip())
    return bool(tag and not (tag[1] or tag[2]))


def _headings_above(passage: Passage) -> tuple[Passage, ...]:
    """Return the headings whose privacy covers a passage.

    What adoption adds to a file is no part of the section that happens to stand last in it.
    """
    nearest = (passage,) if passage.form == "heading" else passage.trail[-1:]
    return () if any(each.words in slim_file.HEADINGS for each in nearest) else passage.trail
