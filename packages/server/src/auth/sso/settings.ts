export interface SecretKey {
  readonly name: string;
  readonly key: string;
}

/** Argo's setting `sso`, and where its objects are. docs/sso.md explains each field. */
export interface SsoSettings {
  readonly issuer: string;
  readonly issuerAlias?: string | undefined;
  readonly clientId: SecretKey;
  readonly clientSecret: SecretKey;
  readonly redirectUrl?: string | undefined;
  readonly scopes?: readonly string[] | undefined;
  /** In milliseconds. */
  readonly sessionExpiry?: number | undefined;
  readonly customGroupClaimName?: string | undefined;
  readonly userInfoPath?: string | undefined;
  readonly filterGroupsRegex?: readonly string[] | undefined;
  readonly rootCA?: string | undefined;
  readonly insecureSkipVerify?: boolean | undefined;
  /** Holds the client's Secrets and the sessions. */
  readonly ownNamespace: string;
  /** Holds the service accounts whose rules decide who may sign in. */
  readonly loginNamespace: string;
  /** Whether the service accounts of the namespace that a request is about count too. */
  readonly delegates: boolean;
}

/** The registration at the provider, as read from its Secrets. */
export interface OAuthClient {
  readonly id: string;
  readonly secret: string;
}
