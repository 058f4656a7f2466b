// A chart may quote, escape or fold a secret any number of times, in YAML, JSON, HTML or a URL. Its words stay.

/** What one character that is no letter or digit may have become. */
const escape = String.raw`(?:\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]{2}|[nrt])|&#?\w{2,6};|%[\dA-Fa-f]{2}|[^A-Za-z\d])`;
/** Fewer letters and digits would match ordinary text. Longer texts are files, whose lines count by themselves. */
const [fewest, longest] = [6, 1000];

/** Gives a function that finds, in a text, each of these secrets in whatever way its punctuation is written there. */
export function escapedFormsFinder(secrets: Iterable<string>): (text: string) => string[] {
  const finders = [...new Set(secrets)].flatMap((secret) => {
    const words = secret.length > longest ? [] : (secret.match(/[A-Za-z\d]+/g) ?? []);
    if (words.join('').length < fewest || words[0] === secret) return [];
    const parts = secret.split(/([^A-Za-z\d]+)/).map((part, index, all) => {
      if (index % 2 === 0) return part;
      const isOutside = all[index - 1] === '' || all[index + 1] === '';
      // Between words there may be the indentation of a folded line.
      return isOutside ? `${escape}{0,${part.length}}` : `${escape}{1,${4 * part.length + 64}}?`;
    });
    const pattern = new RegExp(parts.join(''), 'g');
    return (text: string): string[] =>
      words.every((word) => text.includes(word)) ? (text.match(pattern) ?? []) : [];
  });
  return (text) => finders.flatMap((find) => find(text));
}
