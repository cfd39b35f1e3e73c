"""Which hosts a project's rules are meant for."""

from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.hosts.host import Host
from hookledger.install.doctor.host_settings import read_host_settings
from hookledger.install.hosts import found_hosts
from hookledger.sources.home import Home


def wired_hosts(home: Home, root: str) -> list[Host]:
    """Lists the hosts that have our hook, in the project's settings or the user's."""
    return [host for host in HOSTS.values() if read_host_settings(home, root, host).events]


def hosts_in_use(home: Home, root: str) -> list[Host]:
    """Lists the wired hosts or, if there are none, those that `install` would wire."""
    return wired_hosts(home, root) or found_hosts("project", root)
