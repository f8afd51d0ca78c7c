import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../../../infra/bundle.ts";
import { LOOPBACK, listenOnLoopback } from "../../loopback.ts";
import { temporaryFolder } from "../../process/leftovers.ts";
import { runIn } from "../../stack/checkout.ts";
import { cfnLint } from "../../tools/cfn-lint.ts";
import { DEFAULT_VERSION, ETCD_VERSION, kubectlProgram, kubernetesBinaries } from "../../tools/kubernetes.ts";
import { needs } from "../../tools/needs.ts";
import { nodeProgram } from "../../tools/node.ts";
import { promtoolProgram } from "../../tools/promtool.ts";
import { GO_ARCHITECTURE } from "../../tools/releases.ts";

const KUBERNETES = `/v1.29.4/bin/linux/${GO_ARCHITECTURE}`;
const KUBECTL = `/v${DEFAULT_VERSION}/bin/${process.platform}/${GO_ARCHITECTURE}/kubectl`;
const ETCD = `etcd-v${ETCD_VERSION}-linux-${GO_ARCHITECTURE}`;
const NODE = `node-v24.9.1-${process.platform}-${process.arch}`;
const NODE_CHECKSUMS = "/latest-v24.x/SHASUMS256.txt";
const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");
const saying = (text: string) => `#!/bin/sh\necho ${text}\n`;
const outputOf = (program: string) => execFileSync(program, { encoding: "utf8" }).trim();

/** A machine with an empty PATH and an empty cache, and a loopback copy of the release sites. */
async function bareMachine() {
  const { path: folder, remove } = temporaryFolder("releases");
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  };
  const archiveOf = (member: string, text: string) => {
    write(member, text);
    return execFileSync("tar", ["-cz", "-C", folder, member]);
  };
  const [etcd, node] = [archiveOf(`${ETCD}/etcd`, "etcd"), archiveOf(`${NODE}/bin/node`, saying("v24.9.1"))];
  const files = new Map<string, string | Buffer>([
    [`/v${ETCD_VERSION}/${ETCD}.tar.gz`, etcd],
    [`/v${ETCD_VERSION}/SHA256SUMS`, `${sha256("other")}  other.zip\n${sha256(etcd)}  ${ETCD}.tar.gz\n`],
    [`/v24.9.1/${NODE}.tar.gz`, node],
    [NODE_CHECKSUMS, `${sha256("other")}  ${NODE}.tar.xz\n${sha256(node)}  ${NODE}.tar.gz\n`],
    [KUBECTL, saying("kubectl")],
    [`${KUBECTL}.sha256`, sha256(saying("kubectl"))],
  ]);
  for (const program of ["kube-apiserver", "kube-controller-manager"]) {
    files.set(`${KUBERNETES}/${program}`, program).set(`${KUBERNETES}/${program}.sha256`, sha256(program));
  }
  const { port, stop } = await listenOnLoopback(
    createServer(({ url = "" }, response) =>
      response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
    ),
  );
  onTestFinished(() => stop().then(remove));
  const site = `http://${LOOPBACK}:${port}`;
  const machine = {
    cache: join(folder, "cache"),
    path: join(folder, "path"),
    sites: { kubernetes: site, etcd: site, node: site },
  };
  return {
    folder,
    files,
    machine,
    write,
    stored: () => readdirSync(join(machine.cache, "store")),
    /** Puts a shell script on the PATH. Its `put FILE TEXT` writes a program that runs TEXT. */
    standIn: (name: string, script: string) =>
      write(
        `path/${name}`,
        `#!/bin/sh\nput() { /bin/mkdir -p "\${1%/*}"; printf '#!/bin/sh\\n%s\\n' "$2" > "$1"; /bin/chmod +x "$1"; }\n${script}\n`,
      ),
  };
}

describe.runIf(process.platform === "linux")("Kubernetes with no conda", () => {
  test("the releases are downloaded and kept once, though two ask at once", async () => {
    const { files, machine, stored } = await bareMachine();
    const get = () => kubernetesBinaries("1.29.4", machine, "");
    const [first, second] = await Promise.all([get(), get()]);
    expect(first).toEqual(second);
    expect(stored()).toHaveLength(1);
    files.clear();
    const contents = Object.values(await get()).map((path) => readFileSync(path, "utf8"));
    expect(contents).toEqual(["etcd", "kube-apiserver", "kube-controller-manager"]);
  });

  test.each([`${KUBERNETES}/kube-apiserver`, `/v${ETCD_VERSION}/${ETCD}.tar.gz`])(
    "a bad checksum of %s keeps nothing, and the error says what to install",
    async (path) => {
      const { files, machine, stored } = await bareMachine();
      files.set(path, "damaged");
      await expect(kubernetesBinaries("1.29.4", machine, "")).rejects.toThrow(/checksum\nInstall micromamba/);
      expect(stored()).toEqual([]);
    },
  );

  test.each([
    ["1.29.4", true],
    ["1.29.40", false],
  ])("given assets of %s are used: %s", async (version, used) => {
    const { folder, machine, write } = await bareMachine();
    write("kube-apiserver", saying(`Kubernetes v${version}`));
    const binaries = await kubernetesBinaries("1.29.4", machine, folder);
    expect(binaries.apiServer === join(folder, "kube-apiserver")).toBe(used);
    expect(binaries.controllerManager).toContain(machine.cache);
  });

  test("kubectl comes from the given assets if they hold one, and else from its release", async () => {
    const { folder, machine, write } = await bareMachine();
    expect(outputOf(await kubectlProgram(machine, folder))).toBe("kubectl");
    write("kubectl", saying("given"));
    expect(outputOf(await kubectlProgram(machine, folder))).toBe("given");
  });
});

test("promtool comes from the PATH, and with no apt it is missing and leaves nothing", async () => {
  const { machine, standIn, stored } = await bareMachine();
  await expect(promtoolProgram(machine)).rejects.toThrow(/could not get promtool.*on the PATH/s);
  expect(stored()).toEqual([]);
  standIn("promtool", "echo given");
  expect(outputOf(await promtoolProgram(machine))).toBe("given");
});

describe("Node 24", () => {
  test.each([
    ["there is no conda", null, "v24.9.1"],
    ["conda fails", "exit 1", "v24.9.1"],
    ["conda works", 'put "$5/bin/node" "echo conda"', "conda"],
  ])("is installed where %s", async (_, micromamba, expected) => {
    const { machine, standIn } = await bareMachine();
    if (micromamba) standIn("micromamba", micromamba);
    expect(outputOf(await nodeProgram(24, machine))).toBe(expected);
  });

  test.each([
    [`/v24.9.1/${NODE}.tar.gz`, "does not match its published checksum"],
    [NODE_CHECKSUMS, `lists no file for ${process.platform}`],
  ])("is refused when %s is damaged", async (path, cause) => {
    const { files, machine, stored } = await bareMachine();
    files.set(path, "damaged");
    await expect(nodeProgram(24, machine)).rejects.toThrow(cause);
    expect(stored()).toEqual([]);
  });
});

describe("cfn-lint", () => {
  const INSTALLERS = {
    conda: 'put "$5/bin/python" "echo conda"; /bin/mkdir "$5/conda-meta"',
    uv: '[ "$*" = "tool install cfn-lint" ] && put "$UV_TOOL_BIN_DIR/cfn-lint" "echo uv"',
    pipx: '[ "$*" = "install cfn-lint" ] && put "$PIPX_BIN_DIR/cfn-lint" "echo pipx"',
    // Its `pip install` moves the program into place.
    python3: 'put "$3/new" "echo python3"; put "$3/bin/python" "/bin/mv $3/new $3/bin/cfn-lint"',
  };
  const names = Object.keys(INSTALLERS);

  test.each(names)("comes through %s when the installers before it fail", async (first) => {
    const { machine, standIn, stored } = await bareMachine();
    for (const [i, name] of names.entries())
      standIn(name, i < names.indexOf(first) ? "exit 1" : INSTALLERS[name]);
    expect(outputOf((await cfnLint(machine)).program)).toBe(first);
    expect(stored()).toHaveLength(1);
  });

  test("that cannot be had gives every cause, and what to install", async () => {
    const { machine, standIn } = await bareMachine();
    standIn("python3", "echo ensurepip is not available; exit 1");
    await expect(cfnLint(machine)).rejects.toThrow(
      [
        "The sandbox could not get cfn-lint:",
        "  - there is no micromamba or mamba or conda on the PATH",
        "  - there is no uv on the PATH",
        "  - there is no pipx on the PATH",
        "  - python3 failed: ensurepip is not available",
        "Install micromamba, uv, pipx, or Python 3 with its venv module.",
      ].join("\n"),
    );
  });
});

describe("tests whose tool cannot be had", () => {
  async function runSuite(CI: string) {
    const { folder, machine, write } = await bareMachine();
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    write(
      "sample.test.mts",
      `import { describe, test } from "vitest";
      import { cfnLint } from ${JSON.stringify(join(ROOT, "test/sandbox/tools/cfn-lint.ts"))};
      import { needs } from ${JSON.stringify(join(ROOT, "test/sandbox/tools/needs.ts"))};
      const lint = () => cfnLint(${JSON.stringify(machine)});
      const withLint = await needs(lint());
      test("alone", withLint, lint);
      describe("a group", withLint, () => test("inside", lint));
      test("needs nothing", () => {});`,
    );
    const reporters = ["default", join(ROOT, "test/sandbox/vitest/missing-tools.ts")];
    const args = ["run", "--no-cache", ...reporters.map((one) => `--reporter=${one}`)];
    return runIn(folder, process.execPath, [join(ROOT, "node_modules/vitest/vitest.mjs"), ...args], { CI });
  }

  test("are skipped by name, with how to get it", async () => {
    const { code, stdout } = await runSuite("");
    expect(stdout).toContain("1 passed | 2 skipped");
    expect(stdout).toMatch(
      /Install micromamba, uv.*\n.*\n {2}sample.* > alone\n {2}sample.* > a group > inside\n/,
    );
    expect(code).toBe(0);
  });

  test("fail with CI set", async () => {
    const { code, stdout, stderr } = await runSuite("true");
    expect(stdout).toContain("2 failed | 1 passed");
    expect(stderr).toContain("Install micromamba, uv");
    expect(code).toBe(1);
  });

  test("are not skipped for any other error", async () => {
    await expect(needs(Promise.reject(new Error("a wrong setting")))).rejects.toThrow("a wrong setting");
  });
});
