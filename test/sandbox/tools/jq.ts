import { join } from "node:path";
import { install, type Tool } from "./tool.ts";

const JQ: Tool = { name: "jq", conda: ["jq"], fallbacks: [], advice: "Install micromamba." };

export async function jqProgram(): Promise<string> {
  return join(await install(JQ), "jq");
}
