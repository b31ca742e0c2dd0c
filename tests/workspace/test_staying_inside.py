"""No slug, skill file or link reads or writes outside its folder."""

import os

import pytest

from graphmem import Brain, InvalidInput
from tests.samples import SKILL

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links need a privilege")


@pytest.fixture
def plain():
    with Brain(model="none") as brain:
        yield brain


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_name_that_climbs_or_governs_a_folder_is_refused(plain):
    for slug in ("../a", "a/../../b", "..\\a"):
        with pytest.raises(InvalidInput):
            plain.put_page(slug, "Ana runs billing.")
    plain.put_skill(SKILL, files=[{"path": ".gitignore", "content": "x"}])
    for path in (".. /a", "a/.../b", ".git/config", "a/.GIT", ".graphmemscope", "a/" * 21 + "b"):
        with pytest.raises(InvalidInput):
            plain.put_skill(SKILL, files=[{"path": path, "content": "x"}])
        with pytest.raises(InvalidInput):
            plain.patch_skill("merge-pdfs", "", "x", path=path)


@pytest.mark.parametrize("link", ["merge-pdfs", "merge-pdfs/scripts", "merge-pdfs/scripts/run.sh"])
def test_a_skill_is_not_exported_through_a_link(plain, folder, tmp_path, link):
    plain.put_skill(SKILL, files=[{"path": "scripts/run.sh", "content": "ours"}])
    outside = folder({"run.sh": "theirs"}, "outside")
    (place := tmp_path / "out" / link).parent.mkdir(parents=True)
    place.symlink_to(outside / "run.sh" if link.endswith(".sh") else outside)
    with pytest.raises(InvalidInput, match="link"):
        plain.export_skills(tmp_path / "out", overwrite=True)
    assert contents(outside) == {outside / "run.sh": b"theirs"}
    assert not (tmp_path / "out/merge-pdfs/SKILL.md").exists()


def test_a_sync_neither_reads_nor_writes_through_links(plain, folder):
    outside = folder({"diary.md": "The xylophone is mine.", "key.txt": "xylophone"}, "outside")
    root, before = folder({"a.md": "Ana runs billing.", "tool/SKILL.md": SKILL}), contents(outside)
    for name, target in {"b.md": "diary.md", "people": ".", "tool/key.txt": "key.txt", "tool/more": "."}.items():
        (root / name).symlink_to(outside / target)
    plain.put_page("people/ana", "Ana lives in Lisbon.")
    plain.put_page("b", "Bo runs search.")
    plain.sync(root, out=True)
    assert (plain.search("xylophone").results, plain.get_skill("merge-pdfs").files) == ([], [])
    assert plain.get_page("a").content == "Ana runs billing."
    assert contents(outside) == before
