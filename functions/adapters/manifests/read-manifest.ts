import { findObjects } from "./find-objects.ts";
import { parseHcl } from "./hcl.ts";
import { heredocsOf } from "./heredocs.ts";
import { KUSTOMIZATION_FILE } from "./kustomization.ts";
import { embeddedReader, type Reading, readYaml } from "./read-yaml.ts";
import { ParseError } from "./values.ts";

export type Format = "yaml" | "terraform" | "shell";

const YAML_FILE = /\.(?:ya?ml|json|tpl|tftpl|gotmpl)(?:\.(?:j2|jinja2?|tmpl|template|in))?$/i;
const TERRAFORM_FILE = /\.(?:tf|tofu|tfvars)$/i;
const PROSE_FILE = /\.(?:mdx?|markdown|rst|adoc|html?)$|(?:^|\/)NOTES\.txt$/i;
/** Its first line that is no comment and no action of a template. */
const FIRST_LINE = /^(?! *(?:$|#|\{\{|---|[[{] *$)).*/m;

/** Null for a file that the name does not show to be a manifest. */
export function formatByName(file: string): Format | null {
  if (YAML_FILE.test(file) || KUSTOMIZATION_FILE.test(file)) return "yaml";
  return TERRAFORM_FILE.test(file) ? "terraform" : null;
}

/** Null for prose and source code. Piped text is meant to be manifests, however it begins. */
export function formatOf(file: string, text: string, isPiped: boolean): Format | null {
  if (isPiped) return /^resource\s+"/m.test(text) ? "terraform" : "yaml";
  const format = formatByName(file);
  if (format || PROSE_FILE.test(file)) return format;
  if (/\.(?:ba|z)?sh$/.test(file) || /^#!.*sh\b/.test(text)) return "shell";
  // This is how Helm begins each manifest, whatever it prints before them.
  if (/^---\n# Source: /m.test(text)) return "yaml";
  const [first = ""] = FIRST_LINE.exec(text.slice(0, 4096)) ?? [];
  return /^[\s[{]*"?(?:apiVersion|kind|metadata|type|data|stringData|items)"?:/.test(first) ? "yaml" : null;
}

const RELEVANT_TERRAFORM = /kubernetes_secret|service-account[-.]|\bSecret\b/;
/** All of a file's tokens are in memory at once. */
const MAX_TERRAFORM_MIB = 4;

export function readManifest(original: string, file: string, format: Format): Reading {
  // Text copied from a web page is often indented with no-break spaces, and joined files keep their byte-order marks.
  const text = original.replaceAll("\u00a0", " ").replaceAll("\ufeff", "");
  if (format === "yaml") return readYaml(text, file);
  if (format === "shell") return readYaml(heredocsOf(text), file);
  const nothing = { declarations: [], namespaces: [], kustomizations: [], faults: [] };
  if (!RELEVANT_TERRAFORM.test(text)) return nothing;
  try {
    if (text.length > MAX_TERRAFORM_MIB * 2 ** 20)
      throw new ParseError(1, `it is over the limit of ${MAX_TERRAFORM_MIB} MiB for Terraform`);
    return { ...findObjects(parseHcl(text), file, embeddedReader(file)), faults: [] };
  } catch (error) {
    if (error instanceof ParseError) return { ...nothing, faults: [error] };
    throw error;
  }
}
