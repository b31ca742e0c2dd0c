"""Declare this package's kind of node and its operations."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.files.adoption import adopting
from graphmem.files.importers import receiving
from graphmem.files.model import RECEIPT
from graphmem.files.workspace import exporting, importing


class Files(Feature):
    _kinds: Specs = (KindSpec(kind=RECEIPT),)

    import_files = importing.import_files
    list_imported = importing.list_imported
    import_findings = receiving.import_findings
    delete_imported = importing.delete_imported
    export_files = exporting.export_files
    adopt_files = adopting.adopt_files
    unadopt_files = adopting.unadopt_files
