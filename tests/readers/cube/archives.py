"""Taking a Cube4 archive apart, so that a test can change one member."""

import tarfile


def members_of(file):
    with tarfile.open(file) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}
