"""One emulator and one stack serve all the tests; each test has a site and a user of its own.

The emulator enforces IAM. The functions run under their roles, and the user has only the callers'
policy, so any call that the template does not allow fails the test that makes it.
"""

import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

import deploy
import emulator
import project
import releases
import sites
import stacks
from emulator import Emulator
from receivers import Receiver
from releases import Release
from sites import Site
from stacks import Stack
from users import User


@pytest.fixture(scope="session")
def aws() -> Iterator[Emulator]:
    project.build()
    with emulator.start() as started:
        yield started


@pytest.fixture(scope="session")
def deployed(aws: Emulator) -> Stack:
    for bucket in (stacks.READ_BUCKET, stacks.WRITE_BUCKET):
        aws.client("s3").create_bucket(Bucket=bucket)
    return Stack(aws, "honeybee", deploy.stack(aws, "honeybee", stacks.PARAMETERS))


@pytest.fixture(scope="session")
def release(aws: Emulator, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Release]:
    """It is made of the binaries that `aws` has built."""
    folder = tmp_path_factory.mktemp("release")
    yield releases.build(folder)
    shutil.rmtree(folder)


@pytest.fixture
def stack(deployed: Stack) -> Iterator[Stack]:
    """The stack. If the test fails, its report has what the functions logged meanwhile."""
    with deployed.aws.log.open(errors="replace") as log:
        log.read()
        yield deployed
        print(log.read()[-5_000:])


@pytest.fixture
def user(stack: Stack, tmp_path: Path) -> User:
    environment = stack.aws.environment | stack.keys_for("CallerPolicy")
    return User(environment, tmp_path, ("--stack", stack.name), stack.outputs["ApiUrl"])


@pytest.fixture
def site() -> Iterator[Site]:
    with sites.serve() as served:
        yield served


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
