"""What runs inside an agent's host. It uses the standard library alone, and is handed out as one file, the kit.

A hook starts Python anew at each event, so what it imports avoids the slow modules, `dataclasses` among them.
"""
