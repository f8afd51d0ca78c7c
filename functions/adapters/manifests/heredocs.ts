const START = /(?<!<)<<-?[ \t]*\\?["']?([A-Za-z_][\w-]*)/;

/** A shell script with only the heredocs that hold objects left in it, each as a document on its own lines. */
export function heredocsOf(script: string): string {
  const rows = script.split("\n");
  const kept = rows.map(() => "");
  for (let start = 0; start < rows.length; start++) {
    const marker = START.exec(rows[start]?.replace(/^\s*#.*/, "") ?? "")?.[1];
    if (marker === undefined) continue;
    let end = start + 1;
    while (end < rows.length && rows[end]?.trim() !== marker) end++;
    // After <<- the shell drops the tabs that begin a line.
    const body = rows.slice(start + 1, end).map((row) => row.replace(/^\t+/, ""));
    if (body.some((row) => /\bkind"?:/.test(row)))
      for (const [i, row] of ["---", ...body].entries()) kept[start + i] = row;
    start = end;
  }
  return kept.join("\n");
}
