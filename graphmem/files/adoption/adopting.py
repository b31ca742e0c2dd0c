"""Sort the text of a host's files, store it as one Change, and report on it. The caller handles the files."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, NotFound, Refused, TooLarge
from graphmem.files.adoption.constraints import Copies, in_step
from graphmem.files.adoption.filing import Filing
from graphmem.files.adoption.guides import lay_out
from graphmem.files.adoption.model import (
    LARGEST_WORKSPACE,
    MOST_FILES,
    Adoption,
    GuideFolder,
    HostFile,
    Place,
    Placed,
    Slimmed,
    Written,
)
from graphmem.files.adoption.profiles import traits_text
from graphmem.files.adoption.receipts import Lineage, Receipts, key_of
from graphmem.files.adoption.sections import Instructions
from graphmem.files.adoption.sorting import Sorting
from graphmem.files.provenance import slug_for
from graphmem.gate.secrets import find_secrets
from graphmem.model.arguments import DryRun, Name, Scope
from graphmem.model.nodes import Status
from graphmem.model.scopes import SHARED, is_private
from graphmem.pages.model import PAGE
from graphmem.recall.brief import Loaded, brief_of
from graphmem.review import changes
from graphmem.review.model import Undone
from graphmem.store.port import Filter
from graphmem.text.markdown.slim_file import folder_id_in
from graphmem.text.tokens import count_tokens

_PROMPTS = 12  # of the session whose cost the plan states
_GIVEN_ON_ONE_SUBJECT, _GIVEN_ON_TWELVE = 0.61, 0.66  # shares of the moved text, as `benchmarks/adoption.py` measures
_FRAMES_TOKENS = 200


AdoptionName = Annotated[str, Field(min_length=1, max_length=100, description="Any that no other adoption has.")]


@operation("POST /v1/adopt", "owner", gated=True)
def adopt_files(
    ctx: Context,
    files: Annotated[list[HostFile], Field(min_length=1, max_length=MOST_FILES)],
    name: AdoptionName,
    *,
    follows: Annotated[AdoptionName | None, Field(description="The last adoption of the same folder.")] = None,
    scope: Scope = None,
    default_scope: Annotated[Scope, Field(description="For files that the brain has not adopted yet.")] = None,
    guides: GuideFolder | None = None,
    origin: Annotated[Name, Field(description="Tells this clone of the folder from others.")] = "folder",
    brain_only: Annotated[bool, Field(description="Only take in the edits to files that were adopted before.")] = False,
    dry_run: DryRun = False,
) -> Adoption:
    """Sort a host's instruction files into hard constraints, genes, crystals and pages, and say how to slim them."""
    _check(files)
    receipts, read = Receipts(ctx.store), _read(files)
    own, asked = receipts.of(name) or receipts.of(follows), ctx.caller.scope(scope) if scope else None
    lineage = Lineage(receipts, read, own, origin, scope=asked, default_scope=ctx.caller.scope(default_scope or SHARED))
    earlier, within = lineage.earlier, ctx.caller.scope(lineage.scope)
    if brain_only and not lineage.has_news(files):
        return Adoption(status="unchanged", scope=within, tokens_before=0, tokens_after=0, files=[])

    if any(file.lacks_guides and not file.given.recovered for file in read):
        read = _read(lineage.recovered(read))
    read = in_step(read, earlier.copies or Copies())
    layouts = lay_out(read, guides or GuideFolder(), lineage.folder_id)
    known = earlier.copies.in_guides if earlier.copies else None
    sorting = Sorting(ctx, read, layouts, known, private=is_private(within))
    slimmed = list(map(sorting.slimmed, read))
    after = list(files if brain_only else _files_after(sorting, slimmed))
    changes_files = any(each.kept is not None or each.reworded for each in slimmed)
    is_unchanged = not changes_files and lineage.holds(after) and not receipts.of(name)
    receipt = lineage.next_receipt(earlier.key if brain_only else key_of(name), after)
    if not brain_only:  # else the files are not in step yet, and the next adoption has to see that
        receipt.copies = Copies.of(_read(after))

    def plan(draft: Draft) -> Adoption:
        standing = Receipts(draft.store)
        theirs = standing.of_others(earlier, origin, ctx.caller.own_scope)
        filing = Filing(ctx, draft, within, sorting, standing.replaceable(earlier, theirs), standing.forgotten(earlier))
        reply = _report_of(filing, within, slimmed, ctx.settings.recall_tokens)
        if not is_unchanged:
            _supersede_imported(draft, after, within)
            receipt.clones[origin].local = filing.local
            standing.give(draft, receipt.model_copy(update={"made": filing.made | theirs}))
            reply.status, reply.change = ("planned", None) if dry_run else ("applied", draft.seq)
        return reply

    rehearsal = plan(ctx.draft(ctx.store.head()))
    if rehearsal.tokens_after >= rehearsal.tokens_before and not any(file.is_slimmed or file.paths for file in read):
        return _left_alone(rehearsal)
    if dry_run or is_unchanged:
        return rehearsal
    _ = ctx.index.embedder  # once the model is loaded, it fills in the vectors that a bulk write leaves out
    return ctx.commit(plan, bulk=True)


@operation("POST /v1/adopt/undo", "owner")
def unadopt_files(ctx: Context, name: AdoptionName, *, dry_run: DryRun = False) -> Undone:
    """Take back what an adoption gave the brain, but for what another adoption relies on."""

    def plan(draft: Draft) -> Undone:
        receipts = Receipts(draft.store)
        if not receipts.of(name):
            raise NotFound("This brain holds no adoption of that name.")
        return changes.undo_writes(ctx, draft, receipts.take_back(draft, name))

    return ctx.commit(plan, dry_run=dry_run)


def _read(files: Sequence[HostFile]) -> list[Instructions]:
    hosts = {file.path: Instructions(file) for file in files if not file.listed}
    return [hosts.get(file.path) or Instructions(file, hosts.get(file.imported_by or "")) for file in files]


def _files_after(sorting: Sorting, slimmed: Sequence[Slimmed]) -> Iterator[HostFile]:
    """Yield the files as the next adoption will find them."""
    for file, change in zip(sorting.files, slimmed, strict=True):
        text, is_listed = change.after(file.given.text), bool(file.imported_by)
        yield HostFile.model_construct(
            path=file.path,
            text=text,
            imported_by=file.imported_by,
            listed=is_listed,
            local=file.local,
            paths=file.paths,
        )
    local = {file.path for file in sorting.files if file.local}
    for guide in sorting.guides:
        yield HostFile.model_construct(
            path=guide.path, text=guide.text, imported_by=guide.source, listed=True, local=guide.source in local
        )


def _supersede_imported(draft: Draft, files: Sequence[HostFile], scope: str) -> None:
    """Supersede each page that is an imported guide, which would otherwise be found twice."""
    guides = {slug_for(file.path.removesuffix(".md")): held for file in files if (held := folder_id_in(file.text))}
    which = Filter(kinds=[PAGE], keys=list(guides), scopes=[scope, SHARED], statuses=[Status.ACTIVE])
    for page in draft.find(which):
        if folder_id_in(page.text) == guides[page.key]:
            draft.amend(page, Status.SUPERSEDED)


def _report_of(filing: Filing, scope: str, slimmed: list[Slimmed], packet_tokens: int) -> Adoption:
    sorting, moved = filing.sorting, min(_tokens_to_recall(filing), _PROMPTS * packet_tokens / _GIVEN_ON_TWELVE)
    resident = sum(each.tokens_after for each in slimmed) + _added_to_the_brief(filing, slimmed)
    return Adoption(
        status="unchanged",
        scope=scope,
        tokens_before=sorting.tokens_before,
        tokens_after=resident,
        tokens_on_one_subject=resident + _FRAMES_TOKENS + int(_GIVEN_ON_ONE_SUBJECT * moved),
        tokens_on_twelve_subjects=resident + _FRAMES_TOKENS + int(_GIVEN_ON_TWELVE * moved),
        files=slimmed,
        guides=sorting.guides,
        mended=[file.path for file in sorting.files if file.lacks_guides],
        constraints=sorting.pinned,
        unpinned=filing.unpinned,
        no_room=sorting.no_room,
        identity=traits_text(sorting.identity),
        profile=traits_text(sorting.profile),
        genes=list(filing.genes.values()),
        routes=filing.routes,
        documents=[
            Written(
                slug=node.key, kind=node.kind, title=node.name, tokens=node.props["tokens"], paths=node.listed("paths")
            )
            for node in filing.documents
        ],
        passages=list(_placed(filing)),
        masked={file.path: file.secrets for file in sorting.files if file.secrets},
    )


def _tokens_to_recall(filing: Filing) -> int:
    """Count the tokens that packets can bring, since a session gets each thing once. Rules for paths cost as before."""
    documents = (node.props["tokens"] for node in filing.documents if "paths" not in node.props)
    return sum(documents) + sum(count_tokens(each.text) for each in filing.genes)


def _left_alone(plan: Adoption) -> Adoption:
    files = [
        each.model_copy(update={"tokens_after": each.tokens_before, "kept": None, "added": "", "reworded": {}})
        for each in plan.files
    ]
    tokens = plan.tokens_before
    return Adoption(status="too_short", scope=plan.scope, tokens_before=tokens, tokens_after=tokens, files=files)


def _check(files: Sequence[HostFile]) -> None:
    if sum(len(file.text) for file in files) > LARGEST_WORKSPACE:
        raise TooLarge(f"These files hold over {LARGEST_WORKSPACE:,} characters. `import` the largest as a page.")
    if len({file.path for file in files}) < len(files):
        raise InvalidInput("Two of these files have the same path. Give each once.")
    if any(find_secrets(file.path) for file in files):
        raise Refused("The name of a file holds a secret. Rename it.")


def _added_to_the_brief(filing: Filing, slimmed: Sequence[Slimmed]) -> int:
    """Count the tokens that the brief gains. A host's hooks leave out what its files say already."""
    texts = (
        after.after(file.text)
        for file, after in zip(filing.sorting.files, slimmed, strict=True)
        if not file.imported_by and not file.paths
    )
    held = Loaded.of(texts)
    return count_tokens(brief_of([node for node in filing.in_brief if node.text not in held]))


def _placed(filing: Filing) -> Iterator[Placed]:
    """Say where each passage went."""
    sorting, places = filing.sorting, filing.sorting.places()
    named = {each: gene.name for draft, gene in filing.genes.items() for each in (*draft.warned, *draft.passages)}
    homes = dict(filing.homes)
    for section, earlier in sorting.repeats.items():
        homes |= dict.fromkeys(section.passages, homes.get(earlier.passages[-1], ("repeat", earlier.file.path)))
    for file in sorting.files:
        for passage in file.passages:
            nowhere: tuple[Place, str] = ("file" if passage.first in file.managed else "repeat", "")
            home, slug = homes.get(passage, nowhere)
            went = places.get(passage, home)
            to = named[passage] if went in ("gene", "warning") else slug
            yield Placed(file=file.path, first_line=passage.first, last_line=passage.lines[-1], went=went, to=to)
