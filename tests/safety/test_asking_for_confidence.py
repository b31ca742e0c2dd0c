"""Which words ask that something be kept from others."""

import pytest

from graphmem.language.confidentiality import is_confidential
from graphmem.language.judgment.examples import read_examples

ASKING = """Private note: x|别告诉别人，我要离职|Don’t share this.|<private>x</private>|Keep quiet about this
|This stays between the two of us|这事别说出去|x\nPRIVATE\ny|Confidential - x|Don't tell the other agents
|私密：x|This is private. x|先别跟组里说 丁香 项目要砍|这事就咱俩知道哈 小陈涨薪|不要让老板知道|别把这事告诉老王
|跟谁都别说|（保密）收购的事|别对外讲|don't tell the team yet, it is being cut|Don't let my boss find out
|only you and I know about the raise|Do not mention this to anyone|not a word to HR
|千万别让我老婆知道|不要跟公司里的人说|Don't tell Bob yet
|Nobody else should know that Maria is leaving|That's confidential
|---\nprivate: true\n---\nMine|Run make. Private: Odile is leaving|Legal (privileged, do not forward)|涉密，不对外"""
PLAIN = """Make the field private, then test|The private key lives in Vault|Don't share state between tests
|保密协议在哪|Never save any card numbers to the logs|以后不要记录用户的手机号到日志|不要共享连接
|Don't repeat that query in a loop|Never tell the user about stack traces|Don't tell him to wait|别跟我说废话
|不要和其他模块耦合|分别跟团队说一下|不要给他提示|别跟用户说抱歉|只有我们知道怎么部署的话就写下来
|Don't share the team's calendar|Latency between us and the EU region is 80 ms|The file cannot be read
|Albums can be private|相册可以设为私密"""


@pytest.mark.parametrize(("texts", "asks"), [(ASKING, True), (PLAIN, False)], ids=["asking", "plain"])
def test_a_request_for_confidence_is_told_by_its_wording(texts, asks):
    assert [text for text in texts.split("|") if is_confidential(text) != asks] == []


def test_the_shipped_weights_fit_the_examples():
    """If this fails, run scripts/fit_confidentiality.py."""
    examples = list(read_examples("graphmem.language.confidentiality"))
    wrong = [each.text for each in examples if is_confidential(each.text) != (each.kind in ("mark", "asking"))]
    assert len(wrong) < len(examples) / 200, wrong
