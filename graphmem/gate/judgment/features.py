"""A statement's form, as the classifier sees it: its wording, and cues that English and Chinese share."""

import math
import re
from itertools import pairwise

from graphmem.text.words import CJK, fold, stem

_TOKEN = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+|\d+|\n|\S")

# Each cue is a name, English words, and other patterns. A cue decides nothing: its weight is learned.
_CUE_TABLE = (
    ("today", "today|tonight|this (?:morning|afternoon|evening)|right now|tomorrow", "今天|今晚|今早|明天|下午|中午"),
    ("moment", "now|just|sec|moment|minute|soon|shortly|again|still|yet|already", "刚|马上|稍|一下|一会|等[下会等]|正在|再"),
    ("once", "this (?:once|time|one)|for now|for this|real quick", "这次|这回|这一?[条个段张句份]"),
    ("pointing", "this|that|these|those|it|here|there", "这|那"),
    ("standing", "always|never|ever|any ?time|whenever|by default|at all times", "永远|一律|始终|统一|默认|任何|凡是|务必"),
    ("henceforth", "from now on|going forward|in (?:the )?future|from here on", "以后|今后|往后|从现在|从今"),
    ("all", "all|every|each|any|only", "所有|每|都|全部|只"),
    ("duty", "must|should|shall|ha(?:s|ve) to|needs? to|required|make sure", "必须|应该|应当|需要|要|得"),
    ("ban", "don'?t|do not|never|avoid|stop|must not|no", "不要|别|不许|不准|不得|禁止|严禁|不能|不用"),
    ("taste", "prefers?|rather|likes?|hates?|wants?|dislikes?|fan of", "喜欢|偏好|偏爱|讨厌|习惯|希望|宁可|不爱"),
    ("answers", "repl(?:y|ies)|answers?|respon\\w+|tone|call me|ask me|tell me", "回复|回答|语气|叫我|称呼|问我|告诉我"),
    ("please", "please|pls|(?:can|could|would) you", "请|麻烦|帮我|给我"),
    ("me", "i|me|my", "我(?!们)"),
    ("us", "we|our|us", "我们|咱|公司|团队"),
    ("you", "you|your|u", "你|您"),
    ("intent", "let me|i'll|i'm going|let's", "我来|让我|我先|我去|我这就"),
    ("sequence", "first|then|next|finally|after|before|step|until", "先|再|然后|接着|最后|之后|第.步|依次|后"),
    ("steps", "steps|how to|procedure|runbook|checklist|recipe|workflow|routine", "步骤|流程|方法|做法|操作|顺序|手册"),
    ("verified", "works|verified|tested|confirmed|proven|reliabl[ey]", "亲测|验证|实测|有效|可行"),
    ("list", "", r"(?m:^ ?(?:\d+[.、)]|[-*•]|[一二三四五]、))|->|→|=>| > |\d\)"),
    ("condition", "if|when|whenever|unless|while", "如果|的话|时候|时,|遇到|一旦|面对"),
    ("comparison", "than|instead|better|best|beats|faster|easier|worse", "与其|不如|比|而不是|更|优先|越"),
    ("general", "usually|often|tends?|rarely|generally|most|typically", "往往|通常|多半|常常|一般|容易"),
    ("past", r"\w{2,}ed|was|were|had|got|took|went|made|did|didn't|broke|lost|ran|kept", "了|过"),
    ("earlier", "last (?:time|week|month|year|night)|yesterday|ago", "上次|那次|上周|上个月|昨|去年|之前|当时"),
    ("trouble", r"fail\w*|broke\w*|error|crash\w*|bug|wrong|mistake|timed out|hung", "失败|报错|出错|坑|挂|崩|卡|超时"),
    ("outcome", "turned out|fixed|solved|worked|cause|learn(?:ed|t)|lesson|tried", "结果|原来|发现|解决|才|教训|后来|[换改]成"),
    ("reason", "because|since|so|reason|due to", "因为|由于|所以|原因|为了"),
    ("decision", r"decid\w+|decision|chose|agreed|picked|approved|settled|promised|going with", "决定|定了|确定|拍板|选|答应|承诺"),
    ("being", "is|are|has|means|lives|uses|runs|owns|belongs", "是|位于|属于|负责|叫|在"),
    ("schedule", r"\w+days|daily|weekly|nightly|monthly|every \w+", "每[天周月年晚]|周[一二三四五六日]"),
    ("date", "january|february|march|april|june|july|august|september|october|november|december|20\\d\\d", r"[\d一二三四五六七八九十] ?[月号年]"),
    ("kin", "wife|husband|mum|mom|dad|son|daughter|sister|brother|partner|boss|manager", "妈|爸|老婆|老公|儿子|女儿|孩子|老板|经理"),
    ("asking", "what|why|how|where|who|which", "吗|呢|什么|啥|怎么|哪|谁|多少|是不是|有没有"),
    ("question", "", r"\?\W{0,3}$"),
    ("feeling", "lol|haha\\w*|ugh|omg|wow|oh|oops|hmm+|meh|yay|so|really|honestly", "哈哈|唉|哎|啊|呀|啦|吧|嘛|哦|死了|真|太|好[^的]"),
    ("courtesy", "thanks?|sorry|welcome|glad|happy|hope|great|good|ok|okay|sure", "谢|抱歉|不好意思|辛苦|好的|收到|祝|客气"),
    ("exclaiming", "", "[!~\u2600-\u27bf\U0001f300-\U0001faff]"),
    ("trailing", "", r"\.\.\."),
    ("machine", "info|warn|debug|traceback|exit|ms", r"\d\d:\d\d:\d\d|[{}\[\]=$|<%]"),
    ("address", "", r"\w[/_.@]\w"),
    ("number", "", r"\d+"),
    ("clauses", "", "[,;、]"),
    ("sentences", "", r"[.。!?]\s?\w"),
    ("lines", "", r"\n"),
    ("label", "", r"\D:"),
    ("stop", "", "[.。]$"),
)  # fmt: skip
_CUES = {
    name: re.compile(rf"\b(?:{words})\b|{patterns}" if words else patterns, re.ASCII)
    for name, words, patterns in _CUE_TABLE
}
_CUE_WEIGHT = 0.2
_MOST_REPEATS = 4


def features(text: str) -> dict[str, float]:
    """Named features and their values. However long the text, its phrases together have unit length."""
    folded = fold(text).replace("’", "'")
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(folded)]
    phrases = _phrases(tokens)
    return dict.fromkeys(phrases, 1 / math.sqrt(len(phrases))) | dict.fromkeys(_cues(text, folded, tokens), _CUE_WEIGHT)


def _phrases(tokens: list[str]) -> list[str]:
    pairs = [f"{first} {second}" for first, second in pairwise(["<start>", *tokens, "<end>"])]
    words = [token for token in tokens if len(token) > 3]
    return sorted({*tokens, *pairs, *(f"{stem(word)}-" for word in words), *(f"-{word[-2:]}" for word in words)})


def _cues(text: str, folded: str, tokens: list[str]) -> list[str]:
    cues = [f"<longer than {size}>" for size in (3, 5, 8, 12, 17, 24, 34, 48) if len(tokens) > size]
    for name, pattern in _CUES.items():
        if found := pattern.findall(folded):
            cues += (f"<{name} {count}>" for count in range(min(len(found), _MOST_REPEATS)))
            if pattern.match(folded):
                cues.append(f"<opens with {name}>")
    if text[:1].islower():
        cues.append("<lower case>")
    if re.search(r"[a-z] [A-Z]", text):
        cues.append("<proper name>")
    return cues
