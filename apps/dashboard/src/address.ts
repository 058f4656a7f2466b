// What the page shows is in the URL's fragment, so that any view can be shared as a link.

export const sections = ['workflows', 'templates', 'releases'] as const;
export type Section = (typeof sections)[number];

export interface Address {
  readonly section: Section;
  /** Empty for all. */
  readonly namespace: string;
  readonly name?: string | undefined;
  readonly query?: Readonly<Record<string, string | undefined>>;
}

/** Undefined for a fragment that names no view. */
export function addressIn(fragment: string): Address | undefined {
  const [, first, namespace = '', name, query] =
    /^#\/(\w+)\/([^/?]*)(?:\/([^/?]+))?(?:\?(.*))?$/s.exec(fragment) ?? [];
  const section = sections.find((each) => each === first);
  try {
    const names = { namespace: decodeURIComponent(namespace), name: name && decodeURIComponent(name) };
    // In a request's path these would lead to another route.
    if (section === undefined || Object.values(names).some((each) => each === '.' || each === '..'))
      return undefined;
    return { section, ...names, query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return undefined;
  }
}

export function linkTo({ section, namespace, name, query = {} }: Address): string {
  const path = [section, namespace, ...(name ? [name] : [])].map(encodeURIComponent).join('/');
  return `#/${path}${searchOf(query)}`;
}

/** With its `?`, and without what is empty. */
export function searchOf(query: Readonly<Record<string, string | undefined>>): string {
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
  return search.size > 0 ? `?${search.toString()}` : '';
}
