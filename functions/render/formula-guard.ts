/** A spreadsheet runs a cell that starts like a formula, and some split on ; even in a .csv file. */
export function guardFormulas(text: string): string {
  return text.replace(/(^|;)(\s*[=+\-@])/g, "$1'$2");
}
