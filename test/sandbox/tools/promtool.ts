import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Installer, install, runInstaller, type Tool, thisMachine } from "./tool.ts";

// With package lists of its own, apt needs no root and no lock, and the machine gets no Prometheus service.
// Older releases have promtool inside the package prometheus.
const UNPACK = `
  mkdir -p "$0/bin" "$0/apt/lists/partial"; cd "$0/apt"
  apt() { apt-get -q -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
  apt update
  apt download promtool 2>/dev/null || apt download prometheus
  dpkg-deb -x ./*.deb .; mv usr/bin/promtool ../bin
  rm -r "$0/apt"`;

const withApt: Installer = (folder, machine) => runInstaller(machine, ["sh"], ["-ec", UNPACK, folder]);

const PROMTOOL: Tool = {
  name: "promtool",
  // conda-forge's prometheus holds only the server.
  conda: [],
  fallbacks: [withApt],
  advice: "Put promtool, which comes with Prometheus, on the PATH.",
};

export async function promtoolProgram(machine = thisMachine()): Promise<string> {
  const onPath = machine.path.split(delimiter).map((folder) => join(folder, "promtool"));
  return onPath.find(existsSync) ?? join(await install(PROMTOOL, machine), "promtool");
}
