import pytest

from graphmem import Gene, InvalidInput, NotFound, Route
from graphmem.genes.formats import read_genes
from tests.samples import names


def gene(name, *signals, **more):
    return Gene(name=name, signals=list(signals), strategy=f"Follow the {name} steps.", **more)


def steps(found):
    return [(step.kind, step.name) for step in found.path]


def test_the_starter_genes_route_in_both_languages_and_small_talk_nowhere(brain, ana):
    assert ana.route("delete the old build folders").genes == []
    added = brain.add_starter_genes()
    assert (len(added.genes), added.findings, brain.add_starter_genes().genes) == (10, [], [])

    for task in ("delete the old build folders", "把旧的构建目录删掉"):
        routed = ana.route(task)
        assert names(routed) == ["RecoverableDelete"]
        assert any("permanently" in warning for warning in routed.constraints)
        assert [kind for kind, _ in steps(routed.genes[0])] == ["signal", "gene"]
    for task in ("nice weather today", "今天天气真不错", "what is the capital of Australia?", "", "*"):
        routed = ana.route(task)
        assert routed.genes == routed.constraints == routed.documents == []


def test_a_path_runs_from_signal_to_crystal_whatever_came_first(brain):
    brain.put_genes([gene("Release", "cut a release", routes=["Shipping"])])
    brain.put_routes([Route(name="Shipping", signals=["freight customs forms"], loads=["checklist"])])
    brain.put_page("crystals/checklist", "# Release checklist\n\nTag, build, then canary.\n\n" + "More detail. " * 200)

    (document,) = brain.route("Could you cut a release?").documents
    path = [("signal", "cut a release"), ("gene", "Release"), ("route", "Shipping"), ("crystal", "Release checklist")]
    assert steps(document) == path
    assert [step.via for step in document.path] == ["words", "TRIGGERS", "DISPATCHES", "LOADS"]
    assert (document.summary, 500 < document.tokens < 700) == ("Tag, build, then canary.", True)
    assert brain.get_document(document.id).content.startswith("# Release checklist")

    direct = brain.route("fill in the freight customs forms")
    assert (direct.genes, len(direct.documents[0].path)) == ([], 3)


def test_a_signal_fires_from_inside_a_long_task_but_not_from_inside_a_word(brain):
    brain.put_genes([gene("Cluster", "kubectl", "发版"), gene("Cats", "cat")])
    long = "After lunch, once Maria has answered my mail about the budget, use {} and then water the plants."
    assert names(brain.route(long.format("kubectl"))) == names(brain.route(long.format("周五发版"))) == ["Cluster"]
    assert names(brain.route(long.format("the catalogue"))) == []


def test_genes_share_signals_and_constraints_and_a_shared_signal_counts_for_less(brain):
    warning = ["force-pushing to main"]
    brain.put_genes([gene("Solo", "terraform"), *(gene(name, "Kubernetes", constraints=warning) for name in "XYZ")])
    assert {kind: brain.stats().nodes[kind] for kind in ("signal", "constraint")} == {"signal": 2, "constraint": 1}
    routed = brain.route("after my dentist appointment, look at terraform and kubernetes", 4)
    assert (names(routed)[0], routed.constraints) == ("Solo", warning)
    assert routed.genes[0].score > routed.genes[1].score + 0.1

    for name in "XYZ":
        brain.delete_gene(name)
    assert (brain.stats().nodes["signal"], "constraint" in brain.stats().nodes) == (1, False)
    assert set(names(brain.route("kubernetes", threshold=0))) <= {"Solo"}


def test_requires_pulls_genes_in_past_the_limit_and_a_cycle_ends(brain):
    brain.put_genes(
        [
            gene("Migrate", "database migration", requires=["Backup"]),
            gene("Backup", "snapshot a volume", requires=["Announce"], constraints=["untested backups"]),
            gene("Announce", "tell the channel", requires=["Migrate"]),
        ]
    )
    routed = brain.route("write a database migration", 1)
    assert (names(routed), routed.constraints) == (["Migrate", "Backup", "Announce"], ["untested backups"])
    assert routed.genes[1].path[-1].via == "REQUIRES"


def test_requires_goes_three_deep_and_a_name_counts_by_its_words(open_brain):
    brain = open_brain(model="none")
    brain.put_genes([gene(f"Link{n}", f"xylo{n}", requires=[f"Link{n + 1}"]) for n in range(6)])
    assert names(brain.route("xylo0")) == ["Link0", "Link1", "Link2", "Link3"]
    brain.put_genes([gene("RenewCertificates", "openssl")])
    assert names(brain.route("renew my certificates", threshold=0.1)) == ["RenewCertificates"]


def test_genes_that_differ_only_in_their_stop_words_are_told_apart(open_brain):
    brain = open_brain(model="none")
    asked = ("what is {} name", "tell me {} name", "is that {} name", "can I have {} name", "so what was {} name")
    brain.put_genes([gene(name, *(each.format(name.lower()) for each in asked)) for name in ("My", "Your")])
    for name in ("My", "Your"):
        assert names(brain.route(f"{name} name, again", threshold=0.1))[0] == name


def test_a_task_meets_a_gene_that_has_no_signal_in_its_language(open_brain):
    brain = open_brain()
    brain.put_genes([gene("Backup", "back up the database", "restore a snapshot"), gene("Trip", "订机票", "预订酒店")])
    tasks = ("上线前先把数据库备份一下", "book me a flight and a hotel for Monday", "这只猫真可爱", "what a cute cat")
    assert [names(brain.route(task)) for task in tasks] == [["Backup"], ["Trip"], [], []]


@pytest.mark.parametrize("declared_by", ["Weekly", "Hotfix"])
def test_of_two_that_conflict_the_weaker_drops_with_its_warnings(brain, declared_by):
    def rival(name, other, *signals):
        return gene(name, *signals, constraints=[f"{name} slips"], conflicts_with=[other] * (name == declared_by))

    brain.put_genes([rival("Weekly", "Hotfix", "deploy", "changelog"), rival("Hotfix", "Weekly", "urgent hotfix")])
    routed = brain.route("deploy an urgent hotfix")
    assert (names(routed), routed.constraints, routed.dropped) == (["Hotfix"], ["Hotfix slips"], {"Weekly": "Hotfix"})
    assert names(brain.route("deploy")) == ["Weekly"]


def test_a_narrower_scope_has_its_own_genes_and_hides_a_namesake(brain, ana, bo):
    brain.put_genes([gene("Tests", "run pytest")])
    own = Gene(name="Tests", signals=["run pytest"], strategy="Use -x.")
    assert ana.put_genes([own], scope="private").genes[0].status == "created"
    brain.acting(project="shop").put_genes([gene("Shop", "checkout flow")], scope="project")
    assert [each.strategy for each in ana.route("run pytest").genes] == ["Use -x."]
    assert [each.scope for each in bo.route("run pytest").genes] == ["shared"]
    assert (names(bo.route("checkout flow")), names(bo.acting(project="shop").route("checkout flow"))) == ([], ["Shop"])


def test_genes_and_routes_are_written_and_read_as_markdown(brain):
    brain.put_genes(
        "## Gene: Tidy\n**Signals:** 整理目录，sort files\n**STRATEGY**: Group them.\n**CONSTRAINTS**: A VOID: haste"
    )
    tidy = Gene(name="Tidy", signals=["整理目录", "sort files"], strategy="Group them.", constraints=["haste"])
    assert read_genes(brain.list_genes("tidy").markdown) == [tidy]
    assert brain.put_genes(tidy.model_dump_json()).genes[0].status == "unchanged"

    brain.put_routes("| 任务 | 加载文档 |\n|---|---|\n| 开发任务 | [[开发规范]] |")
    assert brain.put_routes(brain.list_routes().markdown).routes[0].status == "unchanged"
    brain.put_page("开发规范", "提交前先跑测试。")
    assert [each.title for each in brain.route("这是一个开发任务").documents] == ["开发规范"]
    brain.delete_route("开发任务")
    assert brain.route("这是一个开发任务").documents == brain.list_routes().routes == []

    with pytest.raises(InvalidInput, match="no gene"):
        brain.put_genes("Just some words.")
    with pytest.raises(NotFound, match="Tidy"):
        brain.delete_gene("Tidyy")


def test_the_lint_warns_and_refuses_nothing(brain):
    brain.put_genes([gene("Broad", "docker")])
    written = brain.put_genes(
        [
            Gene(name="Long", signals=["tune the compiler"], strategy="Consider every flag with care. " * 30),
            gene("Vague", "thing", "问题", "rotate the certificates"),
            gene("Narrow", "docker compose", "build a docker image"),
            gene("Needy", "renew the domain", requires=["Absent"]),
        ]
    )
    expected = [("Long", "too_long"), ("Narrow", "shadowed"), ("Needy", "missing"), *[("Vague", "vague_signal")] * 2]
    for findings in (written.findings, brain.lint_genes().findings):
        assert sorted((each.gene, each.code) for each in findings) == expected
    assert len(brain.list_genes().genes) == 5
