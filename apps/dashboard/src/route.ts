// What the page shows is in the URL's fragment, so that any view can be shared as a link.

export const sections = ['workflows', 'templates', 'releases'] as const;
export type Section = (typeof sections)[number];

export interface Route {
  readonly section: Section;
  /** Empty for all. */
  readonly namespace: string;
  readonly name?: string | undefined;
  readonly query?: Readonly<Record<string, string | undefined>>;
}

/** Undefined for a fragment that names no view. */
export function parseRoute(fragment: string): Route | undefined {
  const [, first, namespace = '', name, query] =
    /^#\/(\w+)\/([^/?]*)(?:\/([^/?]+))?(?:\?(.*))?$/s.exec(fragment) ?? [];
  const section = sections.find((each) => each === first);
  try {
    const names = { namespace: decodeURIComponent(namespace), name: name && decodeURIComponent(name) };
    // In the path of an API request, these would select another endpoint.
    if (section === undefined || Object.values(names).some((each) => each === '.' || each === '..'))
      return undefined;
    return { section, ...names, query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return undefined;
  }
}

export function linkTo({ section, namespace, name, query = {} }: Route): string {
  const path = [section, namespace, ...(name ? [name] : [])].map(encodeURIComponent).join('/');
  return `#/${path}${queryString(query)}`;
}

/** Begins with `?`, and leaves out empty values. */
export function queryString(query: Readonly<Record<string, string | undefined>>): string {
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
  return search.size > 0 ? `?${search.toString()}` : '';
}
