"""Lists the words that errors are made of, whichever tool prints them."""

import re

_FAULTS = {
    "missing": r"not (?:be )?(?:found|exist\w*|defined|recogni[sz]ed|installed|set|declared|match any)|n't exist|ENOENT"
    r"|(?:(?:can)?not|n't|unable to|failed to) (?:find|locate|load such)|has no"
    r"|no (?:such(?: file or directory)?|matching|\w+ (?:named|called))|(?-i:NotFound|NoClassDefFound)\w+"
    r"|missing|unknown|unrecognized|undefined"
    r"|不存在|找不到|[未没]有?找到|没有那个|缺少|未(?:定义|安装|设置|知)|不是内部或外部命令|识别为|无法(?:找到|定位)",
    "denied": r"(?:permission|access)(?: is)? denied|denied|forbidden|not (?:permitted|allowed)|EACCES|EPERM"
    r"|拒绝访问|访问被拒绝|权限不[够足]|没有权限|无权限?|不允许",
    "unauthorized": r"unauthori[sz]ed|unauthenticated|authentication (?:failed|required)|bad credentials"
    r"|未授权|[认验]证失败|鉴权失败",
    "refused": r"refused|ECONNREFUSED|拒绝连接|连接被拒绝|积极拒绝",
    "reset": r"connection (?:was )?(?:reset|closed)|broken pipe|ECONNRESET|连接被?重置",
    "late": r"timed out|time-?out|deadline exceeded|ETIMEDOUT|超时",
    "unreachable": r"unreachable|no route to|unavailable|不可达|不可用",
    "unresolved": r"(?:(?:can)?not|n't|unable to|failed to) resolve|name resolution|ENOTFOUND|无法解析",
    "present": r"(?:already|file) exists|duplicate|EEXIST|已经?存在|重复",
    "busy": r"in use|already allocated|locked|busy|EADDRINUSE|正在使用|被?占用|被锁定",
    "expired": r"expired|过期",
    "invalid": r"invalid|illegal|malformed|not (?:a )?valid|incorrect|无效|不正确|不合法|非法",
    "full": r"no space left|disk (?:is )?full|ENOSPC|空间不足|没有空间|磁盘已满",
    "memory": r"out of memory|(?:can)?not allocate memory|OOMKilled|内存不足|内存溢出",
    "excess": r"too (?:many|large|long)|exceed(?:ed|s)|rate limit\w*|超[过出限]|过于频繁|过多",
    "rejected": r"rejected|declined|被拒绝",
    "unsupported": r"unsupported|not supported|incompatible|不支持|不兼容",
    "cut": r"unexpected (?:end of|EOF)|truncated|不完整",
    "read_only": r"read-?only|只读",
}
FAULT = re.compile(
    "|".join(
        rf"(?P<{name}>(?:(?<![a-z])|(?=n't|(?-i:NotFound)))(?:{words})(?![a-z]))" for name, words in _FAULTS.items()
    ),
    re.I,
)
"""The kinds of thing that go wrong. The group's name says which."""

COMPLAINT = re.compile(
    r"\b(?:errors?|err|fatal|panic|fail(?:ed|ure|s)?|cannot|can't|could(?: no|n')t|unable|refusing|must|not|killed"
    r"|fault|abort\w*)\b|^E: |错误|失败|无法|不能|异常|报错|不足|拒绝",
    re.I | re.ASCII,
)

EXCEPTION = re.compile(r"\b(?:\w+\.)*((?!WinError)[A-Z]\w*(?:Error|Exception))\b", re.ASCII)
CODE = re.compile(
    r"(?i:\b(?:HTTP(?:/[\d.]+)?|status(?:_?code)?|(?:err_?|error_?)?code|errno|\w*error|err!"
    r"|returned|responded with)|状态码|错误码|返回码?)"
    r"[ :=：(\[\"']{0,3}(-?\d{3,6}|(?<=rrno )-?\d+|(?<=WinError )\d+)\b(?!\.\d)"
    r"|(?<![\w.:/-])(?<!line )(?<!port )([45]\d\d)(?= \(?[A-Z][a-z]{2,}| ?错误)"
    r"|\b(?!ERROR|EXIT|EXCEPTION|ECDSA)(E[A-Z]{4,}|ERR_[A-Z_]+|SIG[A-Z]{3,4}"
    r"|(?!SHA|ISO|RFC|AES)[A-Z]{1,7}\d{3,5}(?! \d)|[A-Z]{3}-\d{5})\b",
    re.ASCII,
)
"""Numbers that name an error, as against those that vary: a status, an errno, `TS2304`."""

_OPEN, _CLOSE = "['\"`‘“「]", "['\"`’”」]"
QUOTED = re.compile(rf"(?<![a-zA-Z]){_OPEN}([^\s'\"`‘’“”「」]{{1,100}}){_CLOSE}")

_PART = r"[@\w][\w@./+-]*(?<![.])"
WANTED = re.compile(
    rf"\b(?:module|package|library|command|script|executable|binary|plugin|crate|gem|class"
    rf"|attribute|(?:import|find) name)(?: named| called|:)? {_OPEN}({_PART}){_CLOSE}"
    rf"|(?:\b(?:module named|command not found:|locate package|distribution found for|load such file --)"
    rf"|(?:找不到|未找到|缺少|没有名为) ?(?:模块|命令|依赖|软件包)[:：]?) ?{_OPEN}?((?a:{_PART}))"
    rf"|(?<![\w./-])({_PART})(?=: command not found(?!:)|[:：] ?(?:未找到命令|找不到命令))"
    rf"|(?:ClassNotFoundException|NoClassDefFoundError): ({_PART})"
    rf"|(?:(?<=\d: )|(?<=sh: ))({_PART})(?=: not found)"
    rf"|{_OPEN}({_PART}){_CLOSE} ?(?=is not recognized|不是内部|项识别)"
    rf"|(?<![\w./-])(\w[\w/+-]*\.(?:h|hpp|pm|so|dll|dylib)(?:\.\d+)*)"
    rf"(?={_CLOSE}?:? (?:no such|in @INC|file not found|cannot open|没有那个))",
    re.I,
)
"""Software that is not there. Its name may look like a path or an id, and is the whole point."""

_THINGS = (
    "branch|container|pod|node|host|hostname|server at|user|username|role|file|directory|folder|path|pathspec"
    "|refspec|ref|bucket|namespaces?|volume|network|job|process|session|request|order|id|project|repository|tag|worker|thread"
)
VARYING = re.compile(
    rf"\b(?P<thing>(?:{_THINGS})s?(?: name)?):? {_OPEN}[^'\"`’”]*{_CLOSE}(?:@{_OPEN}[^'\"`]*{_CLOSE})?"
    r"|\b(?P<named>branch|host(?:name)?:?|container:|on project|refspec|for user) (?!key\b|is\b|or\b)[\w./-]+"
    rf"|{_OPEN}(?:[a-z]:\\|[~.]*/)[^'\"`’”]*{_CLOSE}"
    r"|\b[a-z]+=\d+\b|\w+://[^\s'\"，。）)]+|\S+ -> \S+"
    r"|(?:[a-z]:|(?<![\w.])[~.]*)[\\/][^\s:'\"，。：）)]+"
    r"|(?a:(?<![\w.@-])[\w.@-]*(?:[\\/@][\w.@\\/-]+|\w\.[a-z]\w*|\d)[\w.@-]*)",
    re.I,
)
"""What differs from one occurrence to the next: paths, addresses, ids, numbers, and the names of passing things."""

FILLER = re.compile(
    r"\b(?:errors?|err|fatal|fail(?:ed|ure|s|ing)?|cannot|can't|could(?: no|n')t|unable|not|no|warn(?:ing)?|exception"
    r"|(?:ba|z|da)?sh|line|(?:err)?(?:code|msg|no)|caused|uncaught|please|again|try|[a-z]|ms|[kmg]i?b|localhost)\b"
    r"|致命|错误|失败|无法|不能|异常|报错|[的了第行请已又在]",
    re.I | re.ASCII,
)
