// What the page shows is in the URL's fragment, so that any view can be shared as a link.

export interface Route {
  /** The `path` of a row in sections.ts. */
  readonly section: string;
  /** Empty for all. */
  readonly namespace: string;
  readonly name?: string | undefined;
  readonly query?: Readonly<Record<string, string | undefined>>;
}

/** Undefined for a fragment that is no address of a view. */
export function parseRoute(fragment: string): Route | undefined {
  const [, section, namespace = '', name, query] =
    /^#\/([\w-]+)\/([^/?]*)(?:\/([^/?]+))?(?:\?(.*))?$/s.exec(fragment) ?? [];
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

/** The same list with the same filters, from its first page, in another namespace. */
export function inNamespace({ section, name, query }: Route, namespace: string): Route {
  return { section, namespace, query: name ? {} : { ...query, after: undefined } };
}

/** Begins with `?`, and leaves out empty values. */
export function queryString(query: Readonly<Record<string, string | undefined>>): string {
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
  return search.size > 0 ? `?${search.toString()}` : '';
}
