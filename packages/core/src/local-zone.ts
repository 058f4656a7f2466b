let known: string | undefined;

/** The IANA name of this process's time zone. */
export function localZone(): string {
  known ??= new Intl.DateTimeFormat().resolvedOptions().timeZone;
  // With a TZ that it does not know, Node keeps UTC, and gives its zone no name or this one.
  return known && known !== 'Etc/Unknown' ? known : 'UTC';
}
