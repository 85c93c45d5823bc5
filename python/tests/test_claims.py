import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import drift_witness as dw
from support import PATIENCE


@pytest.fixture
def claims(project):
    return project.claims


def test_a_claim_is_held_for_its_block(claims, project, command):
    with claims.take("deploy", "alice", purpose="v2") as claim:
        holder = claims.status("deploy").holder
        assert (holder.who, holder.purpose, holder.pid) == ("alice", "v2", os.getpid())
        assert command("claim", "status", "deploy")[1]["state"] == "held"
        assert claim.witness.verify()
        with pytest.raises(dw.Held, match="alice"):
            claims.take("deploy", "bob", wait=0.15)
    assert not claim.witness.verify()
    assert claims.take("deploy", "bob").fence == claim.fence + 1


def test_a_block_that_raises_is_written_down_without_its_message(claims):
    with pytest.raises(KeyError), claims.take("deploy", "alice"):
        raise KeyError("hush")
    status = claims.status("deploy")
    assert status.state == "free"
    assert [(fact.kind, fact.detail) for fact in status.facts] == [
        ("failed", "its holder raised KeyError")
    ]


def test_a_clean_exit_from_a_block_is_no_failure(claims):
    with pytest.raises(SystemExit), claims.take("deploy", "alice"):
        sys.exit(0)
    assert claims.status("deploy").facts == ()


def test_a_lost_claim_refuses_writes_and_the_end_of_its_block(claims, reads):
    with pytest.raises(dw.Refused, match="lost"), claims.take("deploy", "alice") as claim:
        claim.guard(reads)
        claims.revoke("deploy", "by hand")
        with pytest.raises(dw.Refused, match="claim:deploy"):
            reads.write("new", "")
    assert reads.verify().freshness == "drifted"


def test_a_lost_claim_does_not_hide_the_blocks_own_exception(claims):
    with pytest.raises(KeyError), claims.take("deploy", "alice"):
        claims.revoke("deploy", "by hand")
        raise KeyError


def test_a_claim_that_has_ended_cannot_be_used(claims):
    with claims.take("deploy", "alice") as claim:
        claim.fail("no disk")
    for call in (claim.release, claim.renew, claim.__enter__):
        with pytest.raises(ValueError, match="released"):
            call()


def test_a_collected_claim_is_released(claims):
    claims.take("deploy", "alice")
    assert claims.status("deploy").state == "free"


def test_a_dead_holder_is_taken_over(claims, project):
    script = "import drift_witness as dw, os\n"
    script += "with dw.Project.discover().claims.take('deploy', 'doomed'): os._exit(0)"
    subprocess.run([sys.executable, "-Ic", script], env=project.environ(), check=True)
    assert claims.status("deploy").state == "abandoned"
    assert claims.take("deploy", "heir").predecessor.who == "doomed"


def test_a_detached_lease_is_resumed_through_its_scope(claims, project):
    with claims.take("deploy", "alice", lease="1h") as claim:
        claim.guard(project.scope("alice"))
        claim.detach()
    first = claims.status("deploy").expires
    with claims.resume("deploy", project.scope("alice")) as resumed:
        resumed.renew("2h")
        assert claims.status("deploy").expires > first
    assert claims.status("deploy").state == "free"


def test_leases_can_be_kept_on_a_python_source(shelf):
    claims = dw.Claims.on(shelf, "shelf:claims/", clock_skew=2)
    with claims.take("deploy", "alice", lease=3600), pytest.raises(dw.Held):
        claims.take("deploy", "bob", lease=3600)
    assert claims.is_shared
    assert claims.status("deploy").state == "free"


def test_a_waiter_gets_the_claim_once_it_is_released(claims):
    with ThreadPoolExecutor() as pool:
        with claims.take("deploy", "alice"):
            waiter = pool.submit(claims.take, "deploy", "bob", wait=PATIENCE)
        assert waiter.result().fence == 2


def test_ctrl_c_ends_an_endless_wait(claims):
    # A shell has its background jobs ignore the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with claims.take("deploy", "alice"), pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            claims.take("deploy", "bob", wait=math.inf)
    finally:
        signal.signal(signal.SIGINT, earlier)
