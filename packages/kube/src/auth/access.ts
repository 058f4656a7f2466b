/** Where a cluster is and how to trust it. Holds nothing that grants a right. */
export interface Endpoint {
  readonly server: string;
  /** PEM. Without it, the system's authorities are trusted. It is read for each request, so it may be a getter. */
  readonly ca?: string | undefined;
  /** Where the environment says that the system's authorities are. */
  readonly store?: StoreVariables | undefined;
  readonly insecure?: boolean | undefined;
  /** The name to expect in the server's certificate, if not the one in `server`. */
  readonly serverName?: string | undefined;
  readonly proxy?: string | undefined;
  readonly compress?: boolean | undefined;
}

export interface StoreVariables {
  /** `SSL_CERT_FILE` */
  readonly file?: string | undefined;
  /** `SSL_CERT_DIR` */
  readonly folders?: string | undefined;
  /** `NODE_EXTRA_CA_CERTS` */
  readonly extraFile?: string | undefined;
}

/** What one request presents. */
export interface Credential {
  readonly authorization?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** When to obtain it again, in epoch milliseconds. */
  readonly renewAt?: number | undefined;
}

export interface Impersonation {
  readonly user?: string | undefined;
  readonly uid?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly extra?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** A named cluster or user in a kubeconfig. */
export interface Entry {
  readonly file: string;
  readonly name: string;
}

/** All that a client needs to act as one identity in one cluster. */
export interface Access {
  readonly endpoint: Endpoint;
  /** Called on first use, at `renewAt`, and after a 401; never twice at once. `closed` says to give up. */
  readonly obtainCredential: (closed?: AbortSignal) => Promise<Credential>;
  readonly impersonate?: Impersonation | undefined;
  /** The kubeconfig context that this came from, if any. */
  readonly context?: string | undefined;
  /** The absolute paths of the kubeconfig files that were read for that context. */
  readonly kubeconfigFiles?: readonly string[] | undefined;
  /** Where the kubeconfig holds the authority and the client certificate, if it is what supplies them. */
  readonly origin?:
    | { readonly authority?: Entry | undefined; readonly client?: Entry | undefined }
    | undefined;
  /** For objects that name none. */
  readonly namespace: string;
}

export type Environment = Readonly<Record<string, string | undefined>>;
