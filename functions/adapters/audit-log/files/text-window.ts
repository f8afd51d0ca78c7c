/** A pattern can match this many characters, so the window's last ones are not read until more text arrives. */
const LOOKAHEAD = 2048;
const LOOKBEHIND = 2048;

/** The part of a text that is still needed. An offset counts from the start of the whole text. */
export class TextWindow {
  text = "";
  /** The index in `text` of the next character to read. */
  index = 0;
  /** Reading stops at this index until more text arrives. */
  end = 0;
  isLast = false;
  #base = 0;
  #line = 1;
  #lineIndex = 0;

  get offset(): number {
    return this.#base + this.index;
  }

  append(text: string, isLast: boolean): void {
    this.text += text;
    this.isLast = isLast;
    this.end = isLast ? this.text.length : this.text.length - LOOKAHEAD;
  }

  /** The text from an offset up to the next character to read. */
  since(offset: number): string {
    return this.text.slice(offset - this.#base, this.index);
  }

  /** The text on both sides of the next character. It is the same wherever the input's chunks end. */
  around(): string {
    return this.text.slice(Math.max(0, this.index - LOOKBEHIND), this.index + LOOKAHEAD);
  }

  dropBefore(offset: number): void {
    const count = Math.max(0, offset - this.#base - LOOKBEHIND);
    this.line();
    this.text = this.text.slice(count);
    this.#base += count;
    this.index -= count;
    this.#lineIndex -= count;
  }

  /** The number of the line being read. */
  line(): number {
    const unseen = this.text.slice(this.#lineIndex, this.index);
    for (let at = unseen.indexOf("\n"); at !== -1; at = unseen.indexOf("\n", at + 1)) this.#line++;
    this.#lineIndex += unseen.length;
    return this.#line;
  }
}
