"""A crawl ends with one record a page, whatever is done to its stack meanwhile."""

import deploy
import stacks
from sites import Site
from stacks import Stack
from users import User, assert_one_true_record_a_page, eventually


def test_killed_functions_and_duplicated_messages(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(600)
    site.seconds_per_request = 0.02
    site.hold_after(0)
    job = user.detach("crawl", site.url(), "--rate", "0")
    for requests in (100, 300, 500):
        site.hold_after(requests)
        site.wait_until_holding()
        assert stack.duplicate_messages() > 0
        assert stack.kill_functions() > 0
    site.hold_after(None)

    user.wait(job)
    assert_one_true_record_a_page(user.records(job), site)
    assert max(site.hits().values()) > 1, "no kill hit a batch in flight"


def test_resume_revives_a_job_whose_messages_are_gone(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(40)
    site.hold_after(10)
    job = user.detach("crawl", site.url(), "--rate", "0")
    site.wait_until_holding()
    stack.kill_functions()
    stack.purge_queues()
    site.hold_after(None)
    assert user.status(job)["state"] == "running"

    user.run("resume", job)
    assert_one_true_record_a_page(user.records(job), site)


def test_a_second_deploy_updates_in_place(stack: Stack, user: User, site: Site) -> None:
    site.add_tree(40)
    site.hold_after(10)
    job = user.detach("crawl", site.url(), "--rate", "0", "--timeout", "10m")
    site.wait_until_holding()
    before = stack.aws.log.read_text(errors="replace")
    changed = {"MemoryMb": "1024", "MaxPages": "9000000"}
    outputs = deploy.stack(
        stack.aws, stack.name, stacks.PARAMETERS | changed | {"LogLevel": "DEBUG"}
    )
    assert outputs == stack.outputs | changed
    assert '"level":"DEBUG"' not in before
    site.hold_after(None)

    user.wait(job)
    assert_one_true_record_a_page(user.records(job), site)
    eventually(lambda: '"level":"DEBUG"' in stack.aws.log.read_text(errors="replace"))
