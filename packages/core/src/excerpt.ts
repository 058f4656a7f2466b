/** A user's text, short enough for a message. */
export function excerpt(text: string, width = 60): string {
  return `'${text.length > width ? `${text.slice(0, width)}…` : text}'`;
}
