import { join } from "node:path";
import { install, type Tool } from "./tool.ts";

const HELM: Tool = { name: "Helm", conda: ["kubernetes-helm"], fallbacks: [], advice: "Install micromamba." };

export async function helmProgram(): Promise<string> {
  return join(await install(HELM), "helm");
}
