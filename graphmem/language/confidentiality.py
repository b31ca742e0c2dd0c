"""Recognises a request for confidence, such as "don't tell the team" or "这事就咱俩知道", by its grammar."""

import re

# Who is not to hear it. Users and customers are left out, since "never tell the user…" is a rule for the agent.
_AUDIENCE = r"""(?:(?:any|every)(?:one|body)|him|her|others|hr|management
    |(?:the\ |my\ |our\ |any\ )?(?:other\ )?(?:others|team(?:mate)?s?|boss|managers?|colleagues|co-?workers|staff|board
        |family|wife|husband|parents|ais?|(?<=other\ )(?:agents?|people))
    |the\ rest\ of\ the\ \w+|(?-i:[A-Z][a-z]+)(?=[.,!]|$|\ (?:yet|about|this|know)\b))(?!')"""
_AUDIENCE_ZH = r"""(?:我们?的?)?(?:别人|(?:任何|其[他它])(?:人|\ ?agent|\ ?ai|助手|同事)|[他她]们?|大家|外人|外面
    |外|谁|[组队群家][里员内]|(?:公司|团队|部门)里?|同事
    |领导|老板|老[婆公]|hr|[老小][\u4e00-\u9fff]|[\u4e00-\u9fff][总哥姐])(?:的?人)?"""
# Who alone is to know.
_FEW = r"(?:you\ and\ (?:me|i)|(?:the\ )?two\ of\ us|(?:us|we)\ two|ourselves)"
_FEW_ZH = "(?:[咱我]们?[俩两]个?人?|咱们|你[和跟]?我|我[和跟]你|你自己|你一个人|本人|自己)"

_DO_NOT, _DO_NOT_ZH = r"(?:don'?t|do\ not|never)", "(?:(?<![分区识类级特告个])别|不要|不能|不许|[请切]勿)"
_THIS = r"(?:this|that|it)"
_TELL_ZH = "(?:说(?!明)|讲(?!解)|提(?![交供示醒问])|透露|声张|分享|(?<=外)传)"

_FORMS = (
    # A prohibition, an audience and a verb of telling. "Don't tell him to wait" forbids an order.
    rf"""\b{_DO_NOT}\ (?:tell\ {_AUDIENCE}\b(?!\ to\b)|let\ {_AUDIENCE}\ (?:else\ )?(?:know|find\ out|hear)\b
        |(?:share|mention|repeat|say|discuss)\ (?:\w+\ )?(?:with|to)\ {_AUDIENCE}\b)
    |\b(?:not\ a\ word\ to|keep\ {_THIS}\ from)\ {_AUDIENCE}\b
    |\b(?:nobody|no[\ -]one)\ else\ (?:should|must|may|can|is\ to|needs\ to)\ know\b""",
    rf"""{_DO_NOT_ZH}(?:把.{{1,6}}?)?(?:(?:告诉|透露给|说给)\ ?(?:{_AUDIENCE_ZH}|任何|其他)
        |让\ ?{_AUDIENCE_ZH}\ ?(?:知道|晓得)
        |[跟和对向给往在]\ ?{_AUDIENCE_ZH}们?\ ?{_TELL_ZH})
    |{_AUDIENCE_ZH}[都也](?:别|不要|不能)(?:告诉|{_TELL_ZH})""",
    # A prohibition of telling at all.
    rf"\b{_DO_NOT}\ (?:share|mention|repeat|remember|record)\ {_THIS}(?=\W*$|[.,:;!])",
    rf"{_DO_NOT_ZH}(?:外[传泄]|声张|[说传]出去|(?:分享|共享)(?:给|出去|[，。！：]|$))",
    # A restriction to a few, who know it.
    rf"""\b(?:between\ (?:{_FEW}|us(?!-|\ and\ (?:the|our|their|an?)\b))|(?:just|only)\ {_FEW}\ (?:\w+\ )?know
        |(?:just|only)\ for\ (?:you|your\ eyes)|for\ (?:your|my)\ eyes\ only|keep\ \w+\ to\ yourself)\b""",
    rf"(?:就|只有?|仅限?){_FEW_ZH}(?:知|晓得|可见|查?看)|只(?:告诉你|[跟和对]你说|有你知)|你自己[知记]|你知我知",
    # A label that opens a sentence or stands in brackets, or a statement that the matter is private.
    r"""(?:^|(?<=[.!?。]))\W{0,3}(?:strictly\ )?
        (?:(?:private|confidential)(?:ly)?\ ?(?:[:：>)\]]|[—–]|-(?!\w)|$)|(?:privately|confidential(?:ly)?),)""",
    rf"""\b(?:(?:private|confidential)\ note|off\ the\ record|in\ (?:strict\ )?confidence(?!\ (?:interval|level|score))
        |keep\ (?:{_THIS}\ )?quiet
        |(?:keep\ {_THIS}(?:\ note)?|(?:this|that)(?:'s|\ is|\ stays))
            \ (?:strictly\ )?(?:private|confidential|(?:a\ )?secret))\b""",
    r"""(?:^|[，。：\s（(【])(?:私密|机密|保密)[：:，）)】]|私人(?:笔记|备注|备忘录?)(?![\u4e00-\u9fff])
    |私下|悄悄|[请要得我]保密|是个?秘密""",
)
_REQUEST = re.compile("|".join(_FORMS), re.VERBOSE | re.IGNORECASE | re.MULTILINE | re.ASCII)


def is_confidential(text: str) -> bool:
    """Say whether a text asks that it be kept from others."""
    return bool(_REQUEST.search(text.replace("’", "'")))
