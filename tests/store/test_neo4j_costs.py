"""What the hot calls cost on Neo4j: round trips, counted on the wire, and the plans of their queries."""

import socket
import socketserver
import threading
from contextlib import closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from neo4j import GraphDatabase, ManagedTransaction, Session
from neo4j.exceptions import SessionExpired

from graphmem import Brain, Gene
from graphmem.store.neo4j import Server, server

GENE = Gene(name="SafeDelete", signals=["delete the old build folders"], strategy="Trash them.", constraints=["rm -rf"])
TASK = "delete the old build folders of Billing"
SCANS = ("AllNodesScan", "LabelScan", "LabelsScan", "TypeScan", "TypesScan", "AllRelationshipsScan")


class Relay(socketserver.ThreadingTCPServer):
    """Stands before the server, and counts each time that the driver has asked and the server begins to answer."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.trips = (urlsplit(url).hostname, urlsplit(url).port or 7687), []

    def finish_request(self, driver, address):
        asked = []

        def carry(source, target):
            with suppress(OSError):
                while data := source.recv(1 << 16):
                    if source is driver:
                        asked.append(data)
                    elif asked:
                        self.trips.append(b"".join(asked))
                        asked.clear()
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        with socket.create_connection(self.upstream) as server:
            threading.Thread(target=carry, args=[server, driver], daemon=True).start()
            carry(driver, server)

    def during(self, call, *arguments, **options):
        self.trips.clear()
        return call(*arguments, **options), len(self.trips)


@pytest.fixture
def relay(neo4j, neo4j_login):
    with Relay(neo4j_login["url"]) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        yield relay
        relay.shutdown()


@pytest.fixture
def agent(relay, neo4j_login, monkeypatch):
    monkeypatch.setattr("graphmem.store.neo4j.heartbeat._SLOW_SECONDS", 600)  # or its probes count on a busy machine
    login = {f"neo4j_{name}": value for name, value in neo4j_login.items() if name != "url"}
    with Brain(neo4j=f"bolt://127.0.0.1:{relay.server_address[1]}", **login) as brain:
        brain.put_genes([GENE])
        brain.put_page("billing", "# Billing\n\nBilling keeps its old build folders on [[build-server]].")
        brain.put_page("build-server", "# Build server\n\nIt has a disk of two terabytes.")
        brain.update_handoff(goal="Free the disk")
        agent = brain.acting(token=brain.add_agent("ana").token)
        agent.start_session("s")
        agent.recall("delete the old build folders", session_id="s")
        yield agent


def test_a_recall_waits_for_five_round_trips(agent, relay, monkeypatch):
    agent._store._state.flush()
    monkeypatch.setattr(agent._store._state, "flush", lambda: None)  # its bookkeeping would come at any later moment
    packet, trips = relay.during(agent.recall, TASK)
    assert (packet.items[0].title, trips) == (GENE.name, 5)
    packet, trips = relay.during(agent.recall, "Who owns our build server?", session_id="s")
    assert (packet.plan, packet.left_out, trips) == ("task", {}, 6)  # a question also searches the statements
    assert relay.during(agent.query, "Where does Billing keep its folders?")[1] == 3
    assert relay.during(agent.route, "remove those old build folders")[1] == 2
    version = agent.list_warnings().version
    assert relay.during(agent.list_warnings, version=version)[1] == 2

    agent.append_messages("s", [{"role": "user", "content": "The disk is nearly full again."}])
    assert relay.during(agent.recall, TASK, session_id="s")[1] <= 8  # the session's last turns are read again


def test_no_hot_query_scans_a_label_or_is_deprecated(agent, neo4j_login, monkeypatch):
    sent = {}

    def noting(run):
        return lambda self, cypher, parameters: run(self, cypher, sent.setdefault(cypher, parameters) and parameters)

    with monkeypatch.context() as patched:
        for each in (Session, ManagedTransaction):
            patched.setattr(each, "run", noting(each.run))
        for text in ("Billing listens on 8443.", "Billing listens on 9443, beside the build server."):
            agent.put_page("ports", text)
        agent.append_messages("s", [{"role": "user", "content": "The disk is nearly full again."}])
        for call in (agent.query, agent.route, agent.recall, agent.session_search):
            call(TASK)
        agent.recall(TASK, session_id="s")
        agent.get_page("billing")
        agent.warn("rm -rf build")
        agent.list_warnings()

    def operators(plan):
        return [plan["operatorType"], *(name for child in plan.get("children", ()) for name in operators(child))]

    auth, database = (neo4j_login["user"], neo4j_login["password"]), neo4j_login["database"]
    with GraphDatabase.driver(neo4j_login["url"], auth=auth, telemetry_disabled=True) as driver:
        sent[f"CYPHER 25 {agent._store._query('create_vector_index')}"] = {"dimensions": 384}
        afresh = "EXPLAIN CYPHER 25 replan=force"  # or it would give the plan from an earlier test's graph
        told = {
            cypher: driver.execute_query(afresh + cypher.removeprefix("CYPHER 25"), given, database_=database).summary
            for cypher, given in sent.items()
        }
    assert len(told) > 15
    assert [cypher for cypher, each in told.items() if any(scan in str(operators(each.plan)) for scan in SCANS)] == []
    notices = [notice.status_description for each in told.values() for notice in each.gql_status_objects]
    assert [notice for notice in notices if "deprecated" in notice] == []


def test_under_a_routing_url_reads_carry_the_bookmark_of_another_services_write(neo4j, neo4j_login, monkeypatch):
    login = {f"neo4j_{name}": value for name, value in neo4j_login.items() if name != "url"}
    login |= {"neo4j": neo4j_login["url"].replace("bolt", "neo4j"), "model": "none"}
    run, sent = Session.run, []

    def noting(self, cypher, parameters):
        if threading.current_thread() is threading.main_thread():
            sent.append((self._config.default_access_mode, set(self._get_bookmarks())))
        return run(self, cypher, parameters)

    with Brain(**login) as one, Brain(**login) as other:
        other.list_pages()
        monkeypatch.setattr(Session, "run", noting)
        one.put_page("plan", "Billing moves in May.")
        sent.clear()
        assert other.list_pages().total == 1
    (asked, before), *reads = sent
    assert (asked, {mode for mode, _ in reads}) == ("WRITE", {"READ"})
    assert all(bookmarks - before for _, bookmarks in reads)


def test_under_a_routing_url_retries_outlast_a_change_of_leader(neo4j, neo4j_login, monkeypatch):
    waited, run = [], Session.run

    def without_a_leader(self, cypher, parameters):
        if sum(waited) < 35:
            raise SessionExpired("No longer possible to write to this server")
        return run(self, cypher, parameters)

    routed = neo4j_login | {"url": neo4j_login["url"].replace("bolt", "neo4j")}
    with closing(Server(**routed)) as cluster, monkeypatch.context() as patch:
        patch.setattr(Session, "run", without_a_leader)
        patch.setattr(server, "time", SimpleNamespace(sleep=waited.append))
        assert cluster.run("RETURN 1 AS one")[0]["one"] == 1
