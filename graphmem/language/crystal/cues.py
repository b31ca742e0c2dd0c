"""Lists the cues by which English and Chinese mark a rule, a warning, an instruction, and mere background."""

import re

_VERBS = """add apply ask assume avoid back backup be begin break build call capture change check choose clean clear
close commit compare configure confirm consider copy cover create decide define delete describe disable document
double-check edit enable ensure escalate explain export fetch find finish fix flag focus follow format generate give
go group handle identify include inspect install investigate keep label leave let limit list load log look make mark
match measure mention merge move name offer open pass pick pin place plan point prefer prepare preserve provide pull
push put quote read re-read rebase record remember remove rename repeat replace reply report reproduce respect
respond restart restore retry return reuse review rewrite rotate run save say scan search select send set show sign
skip specify split squash start state stay stick stop store summarize switch tag take tell test think track treat
trust try turn update upgrade use validate verify wait watch wrap write"""
_VERB = rf"(?:{'|'.join(_VERBS.split())})(?![\w/:-])(?! (?:is|are|was|were|has|have|can|will|of)\b)"
_ZH_VERB = (
    "[请請先]|使用|[采採改]用|用(?![户戶于於途例法])|[运運执執]行|[检檢]查|[确確][认認保]|保[持留存]|更新|[记記][录錄住]"
    "|[验驗][证證]|[创創]建|添加|[删刪]除|[读讀]取|[阅閱][读讀]|遵[循守]|按照?(?![钮鈕键鍵])|[将將](?![来來])|把|重[写寫新]"
    "|同步|[识識][别別]|定位|分析|[备備]份|[选選][择擇]|[设設]置|安[装裝]|提交|[调調]用|[尽盡]量|再"
)
_LABEL = r"(?:[^:：—→]{1,60}+(?:[:：]|[—→]++)\s*+){0,2}"
_CONDITION = r"(?:(?:if|when|whenever|before|after|for|on|in|once|to|while|unless)\b[^,]{1,160}+,\s*+)?"
_OPENING = rf"^\W*+(?:x\] )?{_LABEL}{_CONDITION}(?:(?:please|then|first|also|just|next|finally|only|now),? )?"
_DONT = r"(?:do not|don['’]t)\b"
_BANNED = r"\b(?:forbidden|prohibited|banned|disallowed|not (?:allowed|permitted))\b"
_ZH_DONT = (
    "禁止|[严嚴]禁|切[勿忌]|[请請]?勿|杜[绝絕]|避免|[绝絕决決][不]|永不"
    "|(?<![要需能可])不(?:要|得(?!不)|准|[许許]|允[许許]|可以?(?![能用见見逆变變靠])|[应應][该該当當]?|[该該]|宜|建[议議])"
    "|(?<![\u4e00-\u9fff])[别別](?![的人名处處])|千[万萬][别別]"
)


def _cue(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


INSTRUCTION = _cue(
    _OPENING + _VERB,
    rf"(?:^\W*+|[，：:→]\s*+)(?:{_ZH_VERB})",
    r"\b(?:recommended|preferred|need to|best to)\b|建[议議]|推[荐薦]|需要?(?![求])",
)
RULE = _cue(
    r"\b(?:never|always|must|shall|should|ought|avoid|beware|careful|make sure|be sure|ensure|prefer|mandatory)\b",
    r"\b(?:mustn['’]t|shouldn['’]t|(?:is|are) required|ha(?:ve|s) to|may (?:not|only)|under no|at most|at least)\b",
    r"\b(?:irreversible|cannot be undone|dangerous|off.limits)\b",
    r"\b(?:needs?|requires?) (?:\w+ )?(?:approval|consent|review|confirmation|permission)",
    r"\b(?:warning|caution|important|critical|danger|note|gotcha|pitfall|rule)\s*+[:!\]]",
    rf"(?<!\bi )(?<!\bthey )(?<!\bthat )(?<!\bwhich )(?<!\bif you )\b{_DONT}",
    rf"^\W*+{_LABEL}(?:no|only)\s",
    _OPENING + _VERB + r".*\b(?:before|after|first|only|instead|rather than|unless|not|every|all)\b",
    r"\b(?:(?:only|one|sole) exceptions?|except (?:for|when|if))\b|^\W*+(?:exceptions?:|unless\b)|例外|除非",
    _BANNED,
    "[⚠❌🚫⛔❗]",
    _ZH_DONT,
    "必[须須]|[务務]必|一定要|一律|始[终終]|永[远遠]|只[能许許允准]|[仅僅][限能]|不能|不可逆|[优優]先(?![级級])|小心|[谨謹]慎|注意(?!力)",
    "警告|[确確]保|[铁鐵]律|不超[过過]|至[少多]|(?<![对對响響相适適反供回效])[应應](?![用对對答])",
    "(?:前[，,]?|(?<![最然同])[后後时時])\\s*+(?:要|需|[请請])?先",
)
WARNING = _cue(
    rf"\b(?:never|avoid|beware|must not|warning|caution|danger(?:ous)?|irreversible)\b|{_BANNED}",
    rf"(?:^|[^\w\s]\s*+|\b(?:and|so|but|please) ){_DONT}",
    f"[⚠🚫⛔]|{_ZH_DONT}|警告|小心|不可逆",
)
FORBIDS = _cue(
    rf"^\W*+(?!if\b|when\b)(?:[\w'’]++\W++){{0,4}}"
    rf"(?:never\b|{_DONT}|don['’]ts|avoid\b|must not\b|not to do\b|{_BANNED})",
    rf"^(?!如果|若)[^，,]{{0,12}}(?:{_ZH_DONT}|不能|[❌🚫⛔])",
)
"""Said of a heading or a lead, it makes a prohibition of each item below."""

RULES_FOLLOW = _cue(
    r"\b(?:rules?|warnings?|pitfalls?|gotchas?|caveats?|safety|boundaries|constraints|guardrails|red lines|lessons)\b",
    r"\b(?:policy|policies|conventions|guidelines|principles|anti-?patterns|mistakes|best practices|ask first)\b",
    "[规規][则則范範矩]|[铁鐵]律|[红紅][线線]|[约約]束|注意|警告|禁忌|原[则則]|守[则則]|教[训訓]|要求|踩坑|陷阱|安全|[边邊]界",
)
BACKGROUND = _cue(
    r"\b(?:examples?|background|history|overview|introduction|motivation|changelog|contents|licen[sc]e|credits)\b",
    r"\b(?:see also|references|related|further reading|resources|acknowledg\w+|templates?)\b",
    "示例|例子|案例|背景|[历歷]史|[简簡]介|概述|起源|目[录錄]$|致[谢謝]|[参參]考|模板|更新日[志誌]",
)
ILLUSTRATION = _cue(
    r"^\W*+(?:for (?:example|instance)|e\.g\.|examples?\b|see\b|例如|比如|示例|[详詳][见見]|[参參][见見])"
)
POINTS_BACK = _cue(
    r"^\W*+(?:it|this|that|these|those|they|then|otherwise|instead|so|but)\b|^[这這它此否因所]", r"\b(?:it|them)\W*+$"
)

NEGATION = _cue(
    r"\b(?:never|not|no|nothing|nobody|cannot|avoid(?:ing)?|without|instead of|rather than|refrain from)\b",
    r"\b\w+n['’]ts?\b",
    _BANNED,
    "[❌🚫⛔]",
    _ZH_DONT,
    "而非|不是|不能|[无無][需须須]|[没沒]有|未(?![来來])|不(?![同仅僅但断斷过過少错錯管论論然久])",
)
NEGATES_ITS_SUBJECT = _cue(rf"(?:is|are) {_BANNED}|(?:not|never|n['’]t) be\b|是(?:[禁严嚴]|不允)\w+的")
SCOPE_END = _cue(
    r"[;；，。→—–]|[.!?:：](?:\s|$)|：| - |\b(?:but|because|so that)\b",
    r"(?:,| and) (?=always|just|then|instead\b(?! of)|use\b)",
    r",(?= (?:and )?(?:never|not|no|do not|don['’]t|avoid)\b)",
)
EMPHASIS = _cue(
    r"\b(?:always|ever|must|shall|should|please|make sure|be sure|ensure|just)\b",
    r"\b(?:important|warning|caution|note|critical)\b",
    "必[须須]|[务務]必|一定要|一律|始[终終]|永[远遠]|[应應][该該当當]|千[万萬]|注意|警告|[请請的了]",
)
"""Words that a shorter wording may lose."""

LIMIT = _cue(r"\d+(?:\.\d+)?|\b(?:only|unless|except|until|before|after|most|least)\b|[只仅僅]|除非|至[少多]|最[少多]")
"""Words that it may not."""
