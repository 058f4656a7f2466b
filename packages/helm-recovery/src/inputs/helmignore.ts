/** Whether Helm leaves out a file or a folder, given its path from the chart's root. */
export type Ignores = (path: string, isFolder: boolean) => boolean;

/**
 * The rules of a `.helmignore`. They are not Git's: a pattern is Go's `filepath.Match`, and `!PATTERN` leaves
 * out everything that does not match. Helm refuses a pattern that is malformed, so here one matches nothing.
 */
export function readHelmignore(text: string): Ignores {
  const rules = [...text.split('\n'), 'templates/.?*']
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map(ruleOf);
  return (path, isFolder) => rules.some((ignores) => ignores(path, isFolder));
}

function ruleOf(line: string): Ignores {
  const negated = line.startsWith('!');
  const onlyFolders = line.endsWith('/');
  const pattern = line.replace(/^!/, '').replace(/\/$/, '');
  const expression = expressionOf(pattern.replace(/^\//, ''));
  return (path, isFolder) => {
    if (expression === undefined) return false;
    const subject = pattern.includes('/') ? path : path.replace(/^.*\//s, '');
    return negated !== ((isFolder || !onlyFolders) && expression.test(subject));
  };
}

function expressionOf(pattern: string): RegExp | undefined {
  const literal = (character: string): string =>
    `\\u{${character
      .replace(/^\\(?=.)/s, '')
      .codePointAt(0)
      ?.toString(16)}}`;
  const source = pattern.replace(
    /\[(\^?)((?:\\.|[^\]\\])+)\]|\\.|./gsu,
    (token, not: string, members?: string) => {
      if (members !== undefined) return `[${not}${members.replace(/\\.|[^-]/gsu, literal)}]`;
      return token === '*' ? '[^/]*' : token === '?' ? '[^/]' : literal(token);
    },
  );
  try {
    return new RegExp(`^${source}$`, 'u');
  } catch {
    return undefined;
  }
}
