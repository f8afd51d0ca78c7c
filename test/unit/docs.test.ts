import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { describe, expect, test } from "vitest";
import { addCommands } from "../../functions/cli/program.ts";
import { policyFileSchema } from "../../functions/domain/policy/file-schema.ts";
import { parsePolicy } from "../../functions/domain/policy/parse.ts";
import manifest from "../../package.json" with { type: "json" };

const DOCS = readdirSync("docs", { recursive: true })
  .map((name) => `docs/${name}`)
  .filter((path) => statSync(path).isFile());
const PAGES = ["README.md", "CHANGELOG.md", ...DOCS.filter((path) => path.endsWith(".md"))];
const FENCE = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;
/** Flags of kubectl and npm that the prose names by themselves. */
const OTHERS_FLAGS = ["--install-links"];

const program = new Command();
addCommands(program);
const FLAGS = new Map(
  program.commands.map((command) => [
    command.name(),
    ["--help", ...command.options.flatMap(({ long, short }) => [long, short])],
  ]),
);

const read = (path: string) => readFileSync(path, "utf8");
const prose = (path: string) => read(path).replace(FENCE, "");
const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, first]) => first);
const linksIn = (path: string) =>
  captures(prose(path), /\]\(([^)]+)\)/g).filter((to) => !to.startsWith("https:"));
const spansIn = (path: string) => captures(prose(path), /`([^`]+)`/g);
const blocksIn = (path: string, ...languages: string[]) =>
  [...read(path).matchAll(FENCE)].flatMap(([, language, text]) =>
    languages.includes(language) ? [text] : [],
  );

/** As GitHub makes them from the headings. */
function anchorsIn(path: string): string[] {
  return captures(prose(path), /^#+ (.*)/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** Each use of the command, as its words after `token-reaper`. Prose may leave that word out, as in `scan --eks`. */
function commandsIn(path: string): string[][] {
  const lines = blocksIn(path, "sh", "").flatMap((text) => text.replace(/\\\n/g, " ").split("\n"));
  const spans = spansIn(path).map((span) => (FLAGS.has(span.split(" ")[0]) ? `token-reaper ${span}` : span));
  return [...lines, ...spans]
    .flatMap((line) =>
      captures(line.replace(/"[^"]*"| #.*/g, ""), /(?:^|\|)\s*(?:npx )?token-reaper ([^|>]+)/g),
    )
    .map((rest) => rest.trim().split(/\s+/));
}

describe.each(PAGES)("%s", (page) => {
  test("its links lead to a file and a heading", () => {
    const broken = linksIn(page).filter((link) => {
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test("its commands, flags and npm scripts exist", () => {
    const unknown = commandsIn(page).filter(([name, ...words]) => {
      const flags = FLAGS.get(name);
      return !flags || words.some((word) => /^--?\w/.test(word) && !flags.includes(word));
    });
    expect(unknown).toEqual([]);
    const known = [...FLAGS.values(), OTHERS_FLAGS].flat();
    const alone = spansIn(page).flatMap((span) => captures(span, /^(--[\w-]+)/g));
    expect(alone.filter((flag) => !known.includes(flag))).toEqual([]);
    expect(captures(read(page), /npm run ([\w:]+)/g).filter((name) => !(name in manifest.scripts))).toEqual(
      [],
    );
  });

  test("its policies are valid", () => {
    const isPolicy = (text: string) => captures(text, /^(\w+):/gm)[0] in policyFileSchema.shape;
    for (const text of blocksIn(page, "yaml").filter(isPolicy))
      expect(() => parsePolicy(text, page)).not.toThrow();
  });
});

test("the README links to everything in docs/", () => {
  expect(linksIn("README.md")).toEqual(expect.arrayContaining(DOCS));
});

test("the manual shows every command", () => {
  const shown = commandsIn("docs/reference/commands.md").map(([name]) => name);
  expect(new Set(shown)).toEqual(new Set(FLAGS.keys()));
});

test("the changelog starts with the package's version", () => {
  expect(captures(prose("CHANGELOG.md"), /^## (.*)/gm)[0]).toBe(manifest.version);
});
