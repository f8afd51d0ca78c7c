import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { GO_ARCHITECTURE, listedFile, saveProgram, unpackProgram } from "./releases.ts";
import { type Installer, install, type Machine, type Tool } from "./tool.ts";

export const DEFAULT_VERSION = "1.34.3";
/** The newest, the first where the invalid-since label blocks a token, and one where it does not. */
export const TESTED_VERSIONS = [DEFAULT_VERSION, "1.29.4", "1.25.3"];
export const ETCD_VERSION = "3.5.21";

export interface KubernetesBinaries {
  etcd: string;
  apiServer: string;
  controllerManager: string;
}

/** The paths of a control plane's programs. Those in the folder `assets` are used before any are installed. */
export async function kubernetesBinaries(
  version = DEFAULT_VERSION,
  machine?: Machine,
  assets = process.env.KUBEBUILDER_ASSETS,
): Promise<KubernetesBinaries> {
  const given = assets && (await suits(assets, version)) ? assets : undefined;
  const locate = async (program: string) => {
    if (given && existsSync(join(given, program))) return join(given, program);
    return join(await install(servers(version), machine), program);
  };
  return {
    etcd: await locate("etcd"),
    apiServer: await locate("kube-apiserver"),
    controllerManager: await locate("kube-controller-manager"),
  };
}

/** The path of the kubectl in the folder `assets`, or else of one of the default version. */
export async function kubectlProgram(
  machine?: Machine,
  assets = process.env.KUBEBUILDER_ASSETS,
): Promise<string> {
  // Tests run it from other folders, and link to it.
  if (assets && existsSync(join(assets, "kubectl"))) return resolve(assets, "kubectl");
  const tool: Tool = {
    name: `kubectl ${DEFAULT_VERSION}`,
    conda: [`kubernetes-client=${DEFAULT_VERSION}`],
    fallbacks: [(folder, machine) => saveProgram(folder, releaseUrl(machine, DEFAULT_VERSION, "kubectl"))],
    advice: "Install micromamba, put kubectl in KUBEBUILDER_ASSETS, or let this machine reach dl.k8s.io.",
  };
  return join(await install(tool, machine), "kubectl");
}

/** Given binaries of any version stand for the default one. A test of an older version needs exactly that. */
async function suits(assets: string, version: string): Promise<boolean> {
  if (version === DEFAULT_VERSION) return true;
  const apiServer = join(assets, "kube-apiserver");
  if (!existsSync(apiServer)) return false;
  const { stdout } = await promisify(execFile)(apiServer, ["--version"]);
  return /v(\d+\.\d+\.\d+)/.exec(stdout)?.[1] === version;
}

function servers(version: string): Tool {
  return {
    name: `Kubernetes ${version}`,
    conda: [`kubernetes-server=${version}`, "etcd"],
    fallbacks: [serverReleases(version)],
    advice:
      "Install micromamba, or set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver and kube-controller-manager.",
  };
}

function serverReleases(version: string): Installer {
  return async (folder, machine) => {
    if (process.platform !== "linux") throw new Error("Kubernetes publishes its servers for Linux only");
    for (const program of ["kube-apiserver", "kube-controller-manager"])
      await saveProgram(folder, releaseUrl(machine, version, program));

    const release = `${machine.sites.etcd}/v${ETCD_VERSION}`;
    const etcd = `etcd-v${ETCD_VERSION}-linux-${GO_ARCHITECTURE}`;
    const { checksum } = await listedFile(`${release}/SHA256SUMS`, new RegExp(`${etcd}\\.tar\\.gz$`));
    await unpackProgram(folder, { url: `${release}/${etcd}.tar.gz`, checksum }, `${etcd}/etcd`);
  };
}

function releaseUrl({ sites }: Machine, version: string, program: string): string {
  return `${sites.kubernetes}/v${version}/bin/${process.platform}/${GO_ARCHITECTURE}/${program}`;
}
