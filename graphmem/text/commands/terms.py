"""Reduce a warning and a command to the same terms, so that `删库`, "dropping tables" and `DROP TABLE` can meet.

It needs only the standard library, since hooks use it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

# Each line is a term, and then the other words that mean it.
_ACTS = """
delete remove removal erase wipe destroy drop truncate purge prune flush nuke shred unlink terminate clear rm teardown
    del expunge revoke 删 清空 清除 清理 清掉 清库 移除 销毁 抹掉 抹除 擦除
discard reset revert lose 丢弃 丢掉 放弃 重置 回退 撤销
overwrite clobber 覆盖 覆写 格式化
rewrite 改写 重写
update 更新
push 推送 强推 推到 直推 提交到
kill 杀 终止 结束进程
reboot shutdown restart 重启 关机
publish release 发布 发版 发包
deploy deployment 部署 上线 发布
send 发送 发邮件 发消息 群发 发信
merge 合并 合入
pay refund charge 付款 退款 扣款 转账
chmod chown permission 权限
harm destructive irreversible irrecoverable unrecoverable undone dangerous
    危险 高危 破坏 不可逆 不可恢复 无法恢复 无法撤销
"""
_THINGS = """
file folder directory dir 文件 目录
database db table column row schema collection sql record 数据库 清库 库 表 字段 记录 索引
data 数据
branch tag history commit 分支 标签 历史
change uncommitted unstaged untracked stash 改动 修改 未提交 未跟踪
resource infrastructure infra stack cluster namespace ns instance server vm host machine cloud
    资源 基础设施 集群 命名空间 实例 服务器 虚拟机 主机
bucket s3 桶 对象存储
volume pvc pv 卷
disk drive partition device 磁盘 硬盘 分区
container image pod 容器 镜像
process 进程
email mail message 邮件 消息 短信
repository repo 仓库
package 软件包
"""
_OTHERS = """
force forcibly 强制 强推 强行
production prod prd live 生产 线上 正式环境
development dev local localhost staging sandbox 127 开发环境 本地
main master trunk protected 主分支 主干 保护
wildcard glob 通配符
home 主目录 家目录 用户目录
migrate migration 迁移
test 测试
backup bak 备份
log 日志
photo picture 照片 相片 图片
config configuration conf 配置
comment 注释
cache 缓存
secret credential 密钥 凭据
"""
_PLAIN = """
a an the any all every some no not never ever do don dont t s avoid must should may can cannot be is are was been it its
and or but of on in at to from into onto with for by as than that this these those there them they you your our we my i
have has had run running execute use using call make doing try just also only again always ask confirm first please
user people own other else anyone someone anything everything thing stuff whole entire important existing shared remote
big large old bulk mass good hand straight away up out off down outside inside under command operation action
permanent direct manual recursive careless blind environment forbidden prohibited allowed need needs require requires
consent approval confirmation explicit like such etc e g
"""
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ions?|ed|es|s|e)$")


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    word = _ENDING.sub("", word[:-3] + "y" if word.endswith("ies") else word)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def _lines(table: str) -> list[list[str]]:
    return [line.split() for line in table.replace("\n    ", " ").strip().splitlines()]


_SYNONYMS = [(word, line[0]) for line in _lines(_ACTS + _THINGS.lstrip() + _OTHERS.lstrip()) for word in line]
_ENGLISH = {_stem(word): term for word, term in _SYNONYMS if word.isascii()}
_CHINESE = "|".join(sorted((word for word, _ in _SYNONYMS if not word.isascii()), key=len, reverse=True))
_UNTELLING = {_stem(word) for word in _PLAIN.split()}

ACTS = frozenset(line[0] for line in _lines(_ACTS))
THINGS = frozenset(line[0] for line in _lines(_THINGS))


def split_words(text: str) -> list[str]:
    """Split text into lower-case ASCII words, also within `delete_repo`, `db:drop` and `dropDatabase`."""
    return [word.lower() for word in _WORD.findall(text)]


def terms_of(texts: Iterable[str]) -> frozenset[str]:
    """Return the terms of these texts. An English word that is not listed stands for itself."""
    text = " ".join(texts)
    stems = {_stem(word[:40]) for word in split_words(text) if word in ("apply", "forcibly") or not word.endswith("ly")}
    found = {_ENGLISH.get(stem, stem) for stem in stems - _UNTELLING}
    if not text.isascii():
        chinese = set(re.findall(_CHINESE, text))
        found |= {term for word, term in _SYNONYMS if word in chinese}
    return frozenset(found)
