import { join } from "node:path";
import { install, type Tool } from "./tool.ts";

const KUSTOMIZE: Tool = {
  name: "Kustomize",
  conda: ["kustomize"],
  fallbacks: [],
  advice: "Install micromamba.",
};

export async function kustomizeProgram(): Promise<string> {
  return join(await install(KUSTOMIZE), "kustomize");
}
