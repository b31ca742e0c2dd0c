"""Find a folder's last adoption, made in any of its clones, and tell what has changed since."""

from collections.abc import Sequence

from graphmem.files.adoption import mending
from graphmem.files.adoption.plan import HostFile
from graphmem.files.adoption.receipts import Clone, Receipt, Receipts
from graphmem.files.adoption.sections import Instructions, users_text
from graphmem.model.nodes import digest
from graphmem.model.scopes import SHARED
from graphmem.text.slim_file import folder_id_in

_ID_LENGTH = 8


class Lineage:
    """`earlier` is the receipt of that adoption, or an empty one. `origin` names this clone."""

    def __init__(
        self,
        receipts: Receipts,
        files: Sequence[Instructions],
        own: Receipt | None,
        origin: str,
        *,
        scope: str | None,
        default_scope: str,
    ) -> None:
        """`own` is the last adoption that was made in this very folder."""
        self._receipts, self._origin = receipts, origin
        marked = next((folder_id_in(file.given.text) for file in files if file.is_guide), None)
        known = marked or (own.folder_id if own else None)
        self.folder_id = known or _version([file.given for file in files])[:_ID_LENGTH]
        is_clone = any(file.is_slimmed for file in files)  # two projects may start from the same unslimmed file
        scopes = [scope] if scope else [default_scope, *[SHARED] * is_clone]
        latest = receipts.latest(self.folder_id, [*scopes, own.scope if own else None])
        self.earlier = latest or own or self._without_guides(files, scopes) or Receipt()
        self.scope = scope or receipts.scope_of(self.earlier) or default_scope

    def holds(self, files: Sequence[HostFile]) -> bool:
        """Tell whether the brain holds these files as they are."""
        earlier = self.earlier
        is_current = earlier.versions[-1:] == [_version(files)] and earlier.scope == self.scope
        is_current &= self._clone.local_version == _version(files, local=True)
        return is_current and bool(self._receipts.written(earlier))

    def has_news(self, files: Sequence[HostFile]) -> bool:
        """Tell whether the files were edited since their adoption. A clone that has fallen behind undoes no edit."""
        versions = self.earlier.versions
        if not versions or self.holds(files):
            return False
        return self._clone.version == versions[-1] or _version(files) not in versions[:-1]

    def next_receipt(self, key: str, files: Sequence[HostFile]) -> Receipt:
        """Return the receipt of an adoption that leaves these files, before anything is made of them."""
        earlier, clone = self.earlier, Clone(version=_version(files), local_version=_version(files, local=True))
        return Receipt(
            key=key,
            writes=earlier.writes,
            folder_id=self.folder_id,
            scope=self.scope,
            versions=[*(each for each in earlier.versions if each != clone.version), clone.version],
            clones=earlier.clones | {self._origin: clone},
            guides=earlier.guides | {digest(file.text) for file in files if file.listed},
            copies=earlier.copies,
        )

    def recovered(self, files: Sequence[Instructions]) -> list[HostFile]:
        """Give each slimmed file that has neither guides nor a backup its text from the brain."""
        wanting = [file.path for file in files if file.lacks_guides and not file.given.recovered]
        if self.earlier.folder_id or not self.earlier.writes:
            raise mending.lost(wanting[0])
        hosts = [file for file in files if not file.imported_by]
        texts = mending.from_the_brain(hosts, self._receipts.written(self.earlier))
        updates = {path: {"recovered": texts.get(path, "")} for path in wanting}
        return [file.given.model_copy(update=updates.get(file.path)) for file in files]

    @property
    def _clone(self) -> Clone:
        return self.earlier.clones.get(self._origin, Clone())

    def _without_guides(self, files: Sequence[Instructions], scopes: Sequence[str]) -> Receipt | None:
        """Find the adoption that slimmed these files, if it wrote no guides, and so no id to know it by."""
        receipts, slimmed = self._receipts, [file for file in files if file.is_slimmed]
        found = [each for each in receipts.without_guides() if slimmed and receipts.scope_of(each) in scopes]
        signs = [mending.evidence(slimmed, receipts.written(each)) for each in found]
        return found[signs.index(max(signs))] if any(signs) else None


def _version(files: Sequence[HostFile], *, local: bool = False) -> str:
    """Digest the files that git tracks, or those that it ignores."""
    texts = sorted(users_text(file.text) for file in files if file.local == local)
    return digest(*texts) if texts or not local else ""
