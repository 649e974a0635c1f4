"""The real Caddy, with the configuration of the cluster's Compose file."""

from pathlib import Path

import yaml

from tests.support.servers import Server, program

PORT = 8000  # The configuration has this for both the proxy and the replicas.


def compose_file():
    return yaml.safe_load((Path(__file__).parents[2] / "docker-compose.cluster.yml").read_text())


class Proxy(Server):
    def __init__(self, host, replica_hosts):
        super().__init__(host)
        self.port, self.url = PORT, f"http://{host.address}:{PORT}"
        content = compose_file()["configs"]["proxy"]["content"]
        assert "$" not in content.replace("$$", ""), "Compose would take that for a variable."
        (self.folder / "Caddyfile").write_text(content.replace("$$", "$"))
        names = [f"{replica.address} replica\n" for replica in replica_hosts]
        (self.folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *names]))

    def command(self):
        """In a mount namespace of its own, Caddy finds the replicas by Compose's name for them."""
        folders = [f"XDG_{kind}_HOME={self.folder}" for kind in ("CONFIG", "DATA")]
        script = 'mount --bind hosts /etc/hosts && exec env "$@" run --config Caddyfile'
        settings = [*folders, "GODEBUG=netdns=go"]
        return ["unshare", "--mount", "sh", "-c", script, "sh", *settings, program("caddy")]
