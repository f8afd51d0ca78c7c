import { one } from "./elements.ts";

async function copy(code: Element): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // A page that is served over plain HTTP has no clipboard API.
    getSelection()?.selectAllChildren(code);
    return document.execCommand("copy");
  }
}

export function startCopyButton(command: HTMLElement): void {
  const button = one("button", command);
  button.hidden = false;
  button.onclick = async () => {
    button.textContent = (await copy(one("code", command))) ? "Copied" : "Press Ctrl+C";
  };
  button.onblur = () => button.replaceChildren("Copy");
}
