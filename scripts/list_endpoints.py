"""Renew graphmem/endpoints.txt, after an operation is added, or its route, parameters or reply class change."""

from graphmem.features import OPERATIONS
from graphmem.remote_methods import TABLE, write_table

TABLE.write_text(write_table(OPERATIONS.values()), "utf-8", newline="\n")
