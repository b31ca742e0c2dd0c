"""What several tests share. The credentials are made up, and assembled so that no scanner takes them for real."""

API_KEY = "sk-" + "proj-" + "Zq3vT8mK1xR7bN4cW9dF2gH6jL0pS5yU" + "aE8iO3uY7tQ1wX4z"
PASSWORD = "Tr0ub4" + "dor&3xq"
SECRETS = {
    "api key": (f"Use {API_KEY} for the nightly job.", API_KEY),
    "private key": (
        "-----BEGIN RSA "
        + "PRIVATE KEY-----\nMIIEowIBAAKCAQEAx7Qk2Lw9Zt3Vb8Nc4Rm1Hy6Jd0Pf5Sg\n-----END RSA PRIVATE KEY-----",
        "MIIEowIBAAKCAQEAx7Qk2Lw9Zt3Vb8Nc4Rm1Hy6Jd0Pf5Sg",
    ),
    "database url": ("Billing reads postgres://app:" + "Xk29fLq7vBn4" + "@db.internal/billing", "Xk29fLq7vBn4"),
    "command": ("Dump it with mysqldump -u root -p" + "S3cretPw99 shop", "S3cretPw99"),
    "chinese": (f"数据库密码是 {PASSWORD}", PASSWORD),
}
SKILL = """---
name: merge-pdfs
description: Combine several PDF files into one document, in a chosen order.
metadata:
  hermes:
    tags: [PDF, documents]
triggers:
  - "staple these [FILES]"
---

Run `scripts/merge.sh` with the files in order.
"""
ALL_REASONS = ["changes_behavior", "decision", "rationale", "stable_fact", "user_asked"]


def slugs(reply):
    return [each.slug for each in (reply.results if hasattr(reply, "results") else reply.pages)]


def arrows(reply):
    return sorted((link.from_slug, link.link_type, link.to_slug) for link in reply.links)


def names(routing):
    return [gene.name for gene in routing.genes]


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def stored_anywhere(request, home, text):
    """Looks behind the product's back: at every byte of the home, and at every property in Neo4j."""
    found = files_holding(home, text)
    if request.getfixturevalue("login"):
        everything = (
            "MATCH (n:Graphmem) RETURN properties(n) AS p UNION ALL MATCH (:Graphmem)-[r]->() RETURN properties(r) AS p"
        )
        found += [row["p"] for row in request.getfixturevalue("neo4j").run(everything) if text in str(row["p"])]
    return found
