"""Lists the words that steer a comparison, in English and Chinese.

Spaces separate entries. `a/b/c` are ways to say one thing, and the first stands for all. `_` joins a phrase.
"""

from graphmem.text.words import stem


def key(phrase: str) -> str:
    """Return the form in which a word or a phrase is looked up."""
    return " ".join(stem(word) for word in phrase.split("_"))


def _entries(table: str) -> list[list[str]]:
    return [[key(phrase) for phrase in entry.split("/")] for entry in table.split()]


def _words(table: str) -> frozenset[str]:
    return frozenset(word for entry in _entries(table) for word in entry)


# Leaving one of these out does not change what is said.
FILLER = _words("""
    a an the this that these there we our us i my you your do does did had be been being also too still just
    please remember_that note_that always every each must should shall happen occur take_place go_out very
    really
    的 地 得 了 着 都 也 还 就 会 要 请 记住 我们 咱们 我 你 这 这个 那个 个 已 已经 一律 总是 必须 应该 应当
    进行 先 把 将 每 每个 里 中 上 时 非常 很 仍然 目前 吧 啊 呢""")
# Words that tie the others together: their order matters, their presence does not.
TIES = _words("is have in on at to for of with as into by per 在 到 对 给 向 于 由 被")
COPULAS = _words("is are am was were equals 是 为 就是 等于")
PASSIVES = _words("by 由 被")
# "Port 8443" says no more than "8443".
IMPLIED = _words("port service version directory folder 端口 服务 版本 目录 时间 格式 环境 environment")

NEGATIONS = _words("""
    not no never nobody none neither nor avoid no_longer
    不 没 没有 别 勿 请勿 未 无 不要 不再 不得 不准 不许 避免 切勿""")
# `a/b` here: a is "not b".
NEGATED = {
    entry[0]: entry[1]
    for entry in _entries("""
    cannot/can stop_using/use dislike/like hate/like unsafe/safe unsupported/support unavailable/available
    unstable/stable invalid/valid incompatible/compatible unnecessary/need optional/need forbid/allow
    forbidden/allow prohibit/allow disallow/allow ban/allow 禁止/allow 严禁/allow 不能/can 不可以/can 无法/can
    不行/can 不用/use 别用/use 不是/is 不会/会 不在/在 不必/need 无需/need 讨厌/like""")
}
CHANGES = _words("""
    now anymore from_now_on
    现在 如今 改 改成 改为 改到 改用 换 换成 换到 变成 迁到 迁移到 搬到 调整为 升级到 切换到""")
# These report a change only before "to" or "from".
MOVES = frozenset({"moved", "switched", "changed", "migrated", "raised", "lowered", "upgraded", "renamed"})
ADDITIONS = _words("also too as_well 也 还")
PAST = _words("was were did had formerly previously 以前 之前是 曾经 曾 原来 过去 过")
HEDGES = _words("may might could maybe perhaps probably sometimes often usually if 可能 也许 有时 通常 如果")
PERSONS = {"we": _words("i my we our 我 我们 咱们"), "you": _words("you your 你")}
PRONOUNS = _words("it its they their he his she her 它 他 她 其")

SYNONYMS = {
    word: entry[0]
    for entry in _entries("""
    have/has/有 use/用/使用/采用 need/require/mandatory/需要 can/可以/能/能够 allow/permit/允许 like/喜欢
    prefer/偏好/首选 delete/remove/删除/删掉/删 keep/kept/retain/保留 write/written/wrote/写 build/built
    send/sent run/ran/跑/运行 live/located/reside/位于/放在/住/住在 store/存在/存放 listen/监听 support/支持
    depend/依赖 and/和/与/及 or/或/或者 only/只/只有/仅 from/从
    over/than/instead_of/rather_than/而不是/而非/比/优于 repository/repo/仓库 database/db/数据库
    config/configuration/配置 application/app documentation/docs/文档 default/默认 timeout/超时
    maximum/max/at_most/最大/最多 minimum/min/at_least/最小/至少 production/prod/生产/线上/正式
    responsible/in_charge/负责 user/用户 buy/purchase/购买 start/begin choose/chose/pick/select
    answer/reply/回答/回复 fix/repair/修复 color/colour second/sec/秒/秒钟 minute/分钟 hour/小时 day/天
    week/星期 month/个月 year/年 percent/%""")
    for word in entry
}

# The members of a family exclude each other.
FAMILIES = {
    "weekday": " ".join(
        f"{english}/" + "/".join(week + day for week in ("周", "星期", "礼拜") for day in days)
        for english, days in {
            **dict(
                zip(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday"), "一二三四五六", strict=True)
            ),
            "sunday": "日天",
        }.items()
    ),
    "frequency": """hourly/every_hour/每小时 daily/every_day/each_day/每天/每日 nightly/every_night/每晚/每天晚上
        weekly/every_week/每周 monthly/every_month/每月 quarterly/每季度 yearly/annually/every_year/每年""",
    "switch": "enabled/turned_on/开启/启用/打开 disabled/turned_off/off/关闭/禁用/停用/关掉",
    "openness": "open closed",
    "access": "public/公开/公有 private/私有/私密",
    "truth": "true false",
    "outcome": "pass/succeed/通过/成功 fail/失败",
    "verdict": "approved/accepted/批准 rejected/denied/拒绝/驳回",
    "sequence": "before/之前/前 after/之后/后",
    "inclusion": "include/包含 exclude/排除",
    "trend": "increase/增加/提高 decrease/reduce/减少/降低",
    "direction": "ascending/升序 descending/降序",
    "bound": "above/高于 below/低于",
    "shade": "light/浅色 dark/深色",
    "speed": "fast/quick/快 slow/慢",
    "length": "short/brief/concise/简短/简洁 long/detailed/verbose/详细",
    "size": "large/big small",
    "unit": "kb mb gb tb",
    "timing": "synchronous/同步 asynchronous/异步",
}
MEMBERS = {
    word: (family, entry[0]) for family, table in FAMILIES.items() for entry in _entries(table) for word in entry
}

# A thing has one of each of these, so another value replaces the last.
ATTRIBUTES = _words("""
    name owner lead leader manager contact port version branch region timezone level limit timeout address url
    path host deadline date size status default maximum minimum budget price model editor language
    端口 版本 分支 负责人 名字 名称 地址 路径 时区 级别 上限 日期 状态 区域 预算 价格 语言 主管""")
# What follows these is usually the only one of its sort.
PLACING = _words("live listen report")
CHOOSING = _words("use prefer write store host run need deploy format")
COUNTING = _words("keep retry wait maximum minimum 重试 等待")
# What follows these is one of many.
LISTING = _words("support accept allow can include ignore depend like know 兼容 忽略")
# "Ticket 41" is which ticket, where "Python 3" and "keep 3" are how new and how many.
NUMBERED = _words("""
    ticket issue bug pr request task job step phase stage item case order invoice customer user account room
    floor service server node worker machine host shard team project sprint chapter section page rule fact note
    error status code # migration commit build
    第 工单 服务 节点 机器 任务 订单 用户 客户 问题 步骤 项目 错误 编号""")
NUMBERING = _words("号 楼 期 号机")
# These say where or for what a statement holds, so two of them never clash.
QUALIFIERS = _words("production staging development dev test local linux macos windows ios android 测试 开发 预发 本地")

# Runs of words that are read as one.
PHRASES = FILLER.union(
    NEGATIONS,
    NEGATED,
    CHANGES,
    ADDITIONS,
    PAST,
    HEDGES,
    SYNONYMS,
    MEMBERS,
    NUMBERED,
    QUALIFIERS,
    COUNTING,
    LISTING,
    ATTRIBUTES,
)
