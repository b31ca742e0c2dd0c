"""Find secrets that grammar ties to a label, in a sentence or a setting: "the password for db2 is ...", `TOKEN=...`."""

import re
from collections.abc import Iterator, Sequence

from graphmem.text.secrets.labels import ATTRIBUTE, DIGITS, PHRASE_WORDS, Label, Tie, Word, is_secret
from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import CLAUSE_END, FUNCTION_WORDS, REST, Look, Span, describes, look_of, trimmed

_REACH = 240
_LONGEST = 80  # a value is judged by its beginning, so that a line of labels is not read again for each of them
_TOLD_LOOSELY = (Label.PASSWORD, Label.PIN)

_LINK = lazy(
    r"""(?P<sign> :=|=>|-+>|[:=→] | >(?=[^<\n]{1,80}</) )
      | (?P<verb> (?:\b(?:is|was|are|be|remains|stays|becomes|equals)|['’]s)\b
          (?:\ (?:now|still|just|currently|always|simply|actually|literally))?+ :? | [是为為成]了?:? )
      | (?P<change> \bto\b:? )
      | (?P<hint> \b(?:use|try|type|enter|with|now)\b:? | [用填]:? | 输入?:? | 试试 | \s[-–—]{1,3}\s | [—|] )
    """,
    re.VERBOSE,
)
_REMARK = lazy(r" [(\[][^()\[\]\n]{1,80}+[)\]]|（[^（）\n]{1,40}+）")
_CHANGED = lazy(r"\b(?:(?:re)?set|chang|updat|rotat|switch|default)")
_NEW_CLAUSE = lazy(
    r"[,;!?，；。\n]|\.\s|\b(?:and|but|or|if|when|where|because|so|since|unless|whose|which|while|is|was|are|not)\b"
    r"|[但是不]|如果|因为|[存放写]在"
)
_QUALIFIER = lazy(  # what may stand between a label and its verb, and leave the label the subject
    r"""[\s"'`*\])]*+ (?: (?:for|of|to|on|at|in|that|we|i|you)\b.* | \(.*\) | [^\x00-\x7f]{0,6} | number|code
      | (?:(?:here|now|still|has|have|been|will|should|got|just|is|was|(?:re)?set|changed|updated|rotated)\ ?)*+ )
      [\s*]*+""",
    re.VERBOSE,
)
_NEXT_ARGUMENT = lazy(r"""["'], ?(?=["'][^"'\n]{1,200}+["'] ?\))""")  # define("DB_PASSWORD", "...")
_VALUE = lazy(
    rf"""(?: \*\*(?=\ ) | [】）」] | （[^）\n]{{1,12}}） )? [ \t\u3000]{{0,20}} (?:\*\*(?=[^\s*]{{1,80}}\*\*))?
        (?: (?P<quote>["'`“‘「]) (?P<quoted>[^"'`”’」\n]{{1,500}}+) ["'`”’」]
          | ["'`]? (?P<bare>[!#-&(-_a-~]{{1,{_LONGEST}}}+) )""",
    re.VERBOSE,
)
_WITH_CHINESE = lazy(  # it begins with a letter or ends in a symbol, as "见工单4471" does not
    r"[ \t]{0,9}((?=[A-Za-z]|\S{1,20}[!@#$%&*])[!-~]{0,20}+[一-鿿]{1,4}"
    r"[A-Za-z!@#$%&*]{0,20}+\d{3}[!-~]{0,20}+)(?![一-鿿])"
)
_PHRASE = lazy(r"""[\s"`]{0,9}([a-z]{2,12}(?:[ -][a-z]{2,12}){2,23}[ -](?:[a-z]{2,12}|\d{1,4})\b)""")
_ANOTHER = lazy(r"[\s,，、]{1,4}([A-Za-z\d-]{4,40}+)")
_IN_A_NAME = lazy(r"[-_](?:is[-_])?([A-Za-z]{2,40}[\d!@#$%][A-Za-z\d!@#$%]{0,40}+)(?![\w/=:(-])")
_ENDS_LINE = lazy(r"""(?: (?:for|of|to|on) [^\n.]{1,60}?)?(?: is| are|是|如下|是多少|是什么)?[ "'*`:?？]{0,9}+\r?\n""")
_ALONE = lazy(
    r"""^[ \t>*-]*+(?P<name>[^\n:=]{1,40}+[:=][ \t]*+)?["'`]?(?P<value>[!#-&(-_a-~]{4,80}+)["'`]?[ \t。\r]*+$""", re.M
)
_NO_PASSWORD = lazy("user|login|host|server|port|用户|[账帐]号|主机|端口")


def stated(text: str, lowered: str, words: Sequence[Word]) -> Iterator[Span]:
    """Yield the secrets that grammar ties to a label. Each label looks only as far as the next, or `_REACH`."""
    labels = [word for word in words if word.label != Label.LOGIN]
    reached = 0
    for word, limit in zip(labels, [*(each.end for each in labels[1:]), len(text)], strict=False):
        if word.start >= reached:  # `password123` is a value, though it holds a label
            for span in _tied_to(word, text, lowered, min(limit, word.end + _REACH)):
                reached = max(reached, span.end)
                yield span


def _tied_to(word: Word, text: str, lowered: str, limit: int) -> Iterator[Span]:
    label, kind = word.label, word.label.kind
    for at, tie in _places(word, text, lowered, limit):
        if span := _phrase_at(at, word, tie, text) or _value_at(at, word, tie, text):
            yield span
            if label == Label.PIN:
                yield from _more_codes(span, text)
    part = _IN_A_NAME.match(text, word.end) if label == Label.PASSWORD else None
    if part and look_of(part[1]) >= Look.MIXED and not ATTRIBUTE.fullmatch(part[1].lower().rstrip("0123456789")):
        yield Span(*part.span(1), kind)
    if label != Label.MAYBE_KEY and (line_end := _ENDS_LINE.match(lowered, word.end)):
        yield from _listed_under(word, text, line_end.end(), limit)


def _places(word: Word, text: str, lowered: str, limit: int) -> Iterator[tuple[int, Tie]]:
    """Yield each place after a label where its value may begin, and the tie that it would have there."""
    if not word.name.isascii():  # Chinese needs no verb, and does not describe a password with an English word
        yield word.end, Tie.STATED
    elif text[word.end : word.end + 1].isspace():
        yield word.end, Tie.IMPLIED
    elif argument := _NEXT_ARGUMENT.match(text, word.end):
        yield argument.end(), Tie.STATED if text[word.start : word.end].isupper() else Tie.IMPLIED
    for link in _LINK.finditer(lowered, word.end, limit):
        between = _REMARK.sub("", lowered[word.end : link.start()])
        if between.count("\n") > 1 or lowered.startswith("//", link.end()):
            return
        if ATTRIBUTE.search(between):
            continue
        if link["change"] and not _CHANGED.search(lowered, max(0, word.start - 40), link.start()):
            continue
        is_subject = bool(_QUALIFIER.fullmatch(between)) and not link["hint"]
        if link[0] == "=" and text[word.start : link.start()].isupper() and re.fullmatch(r"\w*", between):
            yield link.end(), Tie.IMPLIED if between and word.label == Label.PASSWORD else Tie.LITERAL
        elif _NEW_CLAUSE.search(between) and not (link["change"] and is_subject):
            if between.endswith(" value"):  # as in a manifest, where `name` and `value` are on two lines
                yield link.end(), Tie.IMPLIED
        elif is_subject:
            yield link.end(), Tie.STATED
        elif word.label in _TOLD_LOOSELY or len(between.split()) <= 1:
            yield link.end(), Tie.IMPLIED


def _phrase_at(at: int, word: Word, tie: Tie, text: str) -> Span | None:
    """Return a passphrase of several words with no grammar between them, or a password with Chinese in it."""
    is_apart = text[at - 1] in ":=是为成" or text[at : at + 1] == " "
    if tie >= Tie.STATED and word.label == Label.PASSWORD and is_apart and (mixed := _WITH_CHINESE.match(text, at)):
        return None if _LINK.search(mixed[1]) else Span(*mixed.span(1), word.label.kind)
    if word.label != Label.PASSWORD or not (phrase := _PHRASE.match(text, at)):
        return None
    parts = re.split("[ -]", phrase[1])
    is_tied = tie >= Tie.STATED or (CLAUSE_END.match(text, phrase.end()) and not any(map(describes, parts[1:4])))
    is_expected = is_tied and word.name.endswith(PHRASE_WORDS)
    is_app_password = list(map(len, parts)) == [4] * 4 and re.search("[^aeiouy -]{4}", phrase[1])
    is_found = (is_expected or is_app_password) and FUNCTION_WORDS.isdisjoint(parts)
    return Span(*phrase.span(1), word.label.kind) if is_found else None


def _value_at(at: int, word: Word, tie: Tie, text: str) -> Span | None:
    given, label = _VALUE.match(text, at), word.label
    if not given or (at == word.end and (given["bare"] or " ")[0] in ":=-_./>(,)[]*|"):
        return None  # that is a link, or the rest of a name
    start, value = given.start("quoted" if given["quoted"] else "bare"), given["quoted"] or trimmed(given["bare"])
    end = start + len(value)
    if label in _TOLD_LOOSELY and (digits := DIGITS.match(text, start)) and digits.end() >= end:
        return Span(*digits.span(), label.kind) if _is_code(digits, word, tie, at == word.end) else None
    if tie == Tie.LITERAL and text[at].isspace():
        tie = Tie.STATED
    if tie == Tie.STATED and label == Label.PASSWORD:
        if given["quoted"]:
            tie = Tie.LITERAL if given["quote"] != "`" and at - word.end < 8 else tie
        elif text[at - 1] == "=":  # in code, a plain word is a variable
            tie = Tie.IMPLIED if "_" in value or text.startswith((",", ")"), end) else tie
        elif not CLAUSE_END.match(text, end):
            tie = Tie.IMPLIED
    if not is_secret(value, label, tie):
        return None
    rest = REST.match(text, end) if given["bare"] and len(value) == _LONGEST else None
    return Span(start, rest.end() if rest else end, label.kind)


def _is_code(digits: re.Match[str], word: Word, tie: Tie, is_next: bool) -> bool:
    shortest = 3 if word.name in ("cvv", "cvc", "安全码", "code", "combo", "combination") else 4
    is_last = len(digits[0]) >= 6 and CLAUSE_END.match(digits.string, digits.end())
    is_tied = tie >= Tie.STATED or is_next or word.label == Label.PIN or is_last
    return bool(is_tied) and len(digits[0]) >= shortest and not re.fullmatch(r"\d{4}-\d\d(-\d\d)?", digits[0])


def _more_codes(first: Span, text: str) -> Iterator[Span]:
    """Yield the rest of a list of recovery codes, which are all of one length."""
    end = first.end
    while (code := _ANOTHER.match(text, end)) and len(code[1]) == first.end - first.start and not code[1].isalpha():
        end = code.end()
        yield Span(*code.span(1), first.kind)


def _listed_under(word: Word, text: str, start: int, limit: int) -> Iterator[Span]:
    """Yield the values on the lines under a label: each alone, or under a plural each after a name."""
    is_plural = word.end - word.start > len(word.name) or not word.name.isascii()
    end = start
    while (line := _ALONE.search(text, end, limit + 2 * _LONGEST)) and line.start("value") <= limit:
        name, value, at, end = (line["name"] or "").lower(), trimmed(line["value"]), line.start("value"), line.end()
        if "," in value or (name and (not is_plural or ATTRIBUTE.search(name) or _NO_PASSWORD.search(name))):
            continue
        is_all = not name and end >= len(text) - 2 and not text[start : line.start()].strip()
        is_code = word.label == Label.PASSWORD and value.isdigit() and len(value) >= 6
        if is_code or is_secret(value, word.label, Tie.STATED if is_all else Tie.IMPLIED):
            yield Span(at, at + len(value), word.label.kind)
            limit = max(limit, end + _LONGEST)  # a list goes on for as long as it holds secrets
