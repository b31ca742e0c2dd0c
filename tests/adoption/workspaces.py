"""A small workspace, written for these tests."""

# A workspace has to be long before it gains by adoption.
_MORE_SETTINGS = "".join(f"* `shelf_{n}` (default: `{n}0`): How many lamps fit on that shelf\n" for n in range(1, 25))

AGENTS = f"""# Shop

The shop sells lamps, and has run on the same code since its first year.

## Safety

- Never delete an invoice, even a draft.
- Ask before sending email to a customer.

## Releasing

When you cut a release:

1. Run the full test suite.
2. Update the changelog with every user-facing change.
3. Tag the commit and watch the error rate for ten minutes.

Don't release on a Friday unless it fixes an outage.

## Translations

- Use the formal form of address in German.
- Keep each label under 30 characters, or it is cut off on phones.

## Settings

* `currency` (default: `EUR`): The currency of new carts
* `cart_days` (default: `14`): How long an idle cart lasts
{_MORE_SETTINGS}
## 数据库

修改表结构时，先写迁移脚本，再在副本上验证。
"""

CLAUDE = """# Notes for Claude

## Safety

- Never delete an invoice, even a draft.
- Do not share the customer list.

## Hotfixes

Don't release on a Friday unless it fixes an outage. Branch from the last tag.

## Images

Product photos are stored as WebP. Resize each to 1,200 pixels before you upload it.
"""

SOUL = """# Soul

## Core truths

**Be plain.** Say what you mean in as few words as will carry it, and leave out the pleasantries that pad a reply.
"""

USER = """# User

- **Name:** Mei
- **Pronouns:**
- **Timezone:** Asia/Shanghai
"""

FILES = {"AGENTS.md": AGENTS, "CLAUDE.md": CLAUDE, "SOUL.md": SOUL, "USER.md": USER}


def contents(folder):
    """But for the folder's own state, which git ignores."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".graphmem/")}


_SHELVES = "".join(f"* `shelf_{n}`（默认 `{n}0`）：该货架可放的茶叶罐数量\n" for n in range(1, 25))

TEA = f"""# 茶铺

这家店卖茶叶，代码从开张起一直沿用。

## 安全

- 严禁删除订单记录，草稿也不行。
- 给客户群发短信前必须先确认。

## 上架

新茶上架时：

1. 先核对产地证明。
2. 再填写冲泡水温。

## 包装

- 礼盒用牛皮纸包装，封口处贴产地标签。
- 散茶按每袋五十克分装。

## 配置

{_SHELVES}"""
