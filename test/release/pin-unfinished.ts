// Adds passes that a release left unfinished to its pinned folder: npx tsx test/release/pin-unfinished.ts NAME CHECKOUT.
// See docs/reference/compatibility.md.
import { existsSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Document, visit } from "yaml";
import { FIXTURES } from "./pinned.ts";
import { leaveUnfinished } from "./unfinished.ts";

const [name, checkout] = process.argv.slice(2);
const target = join(FIXTURES, `release-${name}`, "unfinished.yml");
if (!checkout || !existsSync(dirname(target)) || existsSync(target)) {
  console.error(
    "Usage: npx tsx test/release/pin-unfinished.ts NAME CHECKOUT, once, after test/release/pin.ts",
  );
  process.exit(2);
}

const passes = new Document(
  await leaveUnfinished({ root: resolve(checkout), bin: resolve(checkout, "dist/token-reaper.js") }),
);
// Each object and each item takes one line.
visit(passes, {
  Map(_, node, path) {
    node.flow = path.length > 2;
  },
});
const heading = `# Generated from release ${name} by test/release/pin-unfinished.ts. Do not edit.\n`;
writeFileSync(target, heading + passes.toString({ lineWidth: 0 }));
console.log(`Wrote ${target}`);
