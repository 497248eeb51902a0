//! Which files look like secrets. Only the name and the folders tell, since reading a file to find
//! out is the very thing to avoid.

const NAMES: &str = ".netrc _netrc .npmrc .pypirc .pgpass .my.cnf .flaskenv .htpasswd .git-credentials \
    .s3cfg .boto .dockercfg .vault-token .vault_pass .terraformrc local.settings.json";
/// These may go on, as `.env.local` does.
const NAME_STARTS: &str = ".env .envrc .dev.vars";
const EXTENSIONS: &str = "env pem key p8 p12 pfx ppk jks keystore keytab kdbx ovpn secret secrets \
    tfvars tfstate kubeconfig";
/// Whatever is in these, at any depth.
const FOLDERS: &str = ".ssh .gnupg .aws .azure .kube .password-store .secrets";
const PATH_ENDINGS: &str = "/.docker/config.json /gh/hosts.yml /.codex/auth.json /fable/keys.json \
    /rclone/rclone.conf /.claude.json /etc/shadow /key.properties";
/// These end the name of a secret only on a data file: `secrets.rs` is code.
const LAST_WORDS: &str = "secret secrets credentials passwords kubeconfig tfvars";
/// Alone, or after one of `OWNERS`: `reset_password.txt` is a letter.
const OWNED_WORDS: &str = "password token";
const OWNERS: &str = "api access auth oauth bot github gh gitlab npm slack vault db root admin";
/// With a data file's punctuation gone, these begin at any of its words, and those end its name.
const PHRASES: &str =
    "idrsa iddsa idecdsa ided25519 clientsecret serviceaccountkey firebaseadminsdk";
const LAST_PHRASES: &str = "privatekey accesskey apikey";
const DATA_EXTENSIONS: &str = "json yaml yml toml ini cfg conf properties xml txt csv asc gpg";
/// These mark a file as meant for sharing, at the end of its name or before its extension.
const PUBLIC_WORDS: &str = "example examples sample template tmpl tpl dist defaults schema pub \
    makefile dockerfile readme";
const BACKUP_ENDINGS: [&str; 5] = ["~", ".bak", ".backup", ".old", ".orig"];
const SEPARATORS: [char; 3] = ['.', '-', '_'];

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|one| one == word)
}

/// `path` has forward slashes, and may be relative.
pub fn is_secret_file(path: &str) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let path = BACKUP_ENDINGS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(&path);
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let (stem, extension) = name.trim_start_matches('.').rsplit_once('.').unwrap_or((name, ""));
    let is_data = extension.is_empty() || has(DATA_EXTENSIONS, extension);
    let last_word = stem.rsplit(SEPARATORS).next().unwrap_or(stem);
    let goes_on = |rest: &str| rest.is_empty() || rest.starts_with(SEPARATORS);
    let is_secret_data = || {
        let words: Vec<&str> = stem.split(SEPARATORS).filter(|word| !word.is_empty()).collect();
        let letters = words.concat();
        let is_owned = words.iter().nth_back(1).is_none_or(|word| has(OWNERS, word));
        let tails: Vec<String> = (0..words.len()).map(|at| words[at..].concat()).collect();
        let begins_word = |phrase| tails.iter().any(|tail| tail.starts_with(phrase));
        has(LAST_WORDS, last_word)
            || (has(OWNED_WORDS, last_word) && is_owned)
            || PHRASES.split(' ').any(begins_word)
            || LAST_PHRASES.split(' ').any(|end| letters.trim_end_matches('s').ends_with(end))
            // In YAML, that is a manifest for Kubernetes.
            || (extension == "json" && letters.contains("serviceaccount"))
            || folder.ends_with("/secrets")
            || (extension.is_empty() && super::paths::parent(folder).ends_with("/secrets"))
    };
    let looks_secret = has(NAMES, name)
        || has(EXTENSIONS, extension)
        || NAME_STARTS.split(' ').any(|start| name.strip_prefix(start).is_some_and(goes_on))
        || name.contains(".tfstate.")
        || (is_data && is_secret_data())
        || folder.split('/').any(|one| has(FOLDERS, one))
        || PATH_ENDINGS.split(' ').any(|ending| path.ends_with(ending));
    let is_public = || {
        let last_part = name.rsplit(SEPARATORS).next().unwrap_or(name);
        has(PUBLIC_WORDS, last_part) || has(PUBLIC_WORDS, last_word)
    };
    looks_secret && !is_public()
}

#[cfg(test)]
mod tests {
    use super::is_secret_file;

    #[test]
    fn keys_and_credentials_are_secrets() {
        let paths = ".env /p/.env.local /p/.ENV prod.env .env.bak .env~ deploy.pem tls/server.key \
            /h/.ssh/work id_ed25519 /h/.aws/credentials config/secrets.yml secrets/db_password \
            .credentials.json gcp-credentials.json C:/u/.npmrc /h/.docker/config.json \
            terraform.tfstate.backup client_secret_12.json /h/.config/fable/keys.json \
            certs/example.com.key dist-signing.p12 pub-sub-credentials.json .ssh/sample-app \
            secrets/prod/db_password secrets/token.gpg serviceAccountKey.json service-account.json \
            app-firebase-adminsdk-x1.json token.json kubeconfig kubeconfig.yaml prod.kubeconfig \
            terraform.tfvars.json .envrc .envrc.local .dev.vars.production key.properties \
            terraform.tfstate.1700000000.backup admin_accessKeys.csv private-key.asc api_key.txt \
            .github_token db_password.txt .token deploy_id_rsa";
        for path in paths.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn examples_public_keys_and_code_are_not() {
        let paths = ".env.example .env.local.sample example.env /h/.ssh/id_rsa.pub src/secrets.rs \
            src/secrets/mod.rs docs/secrets.md env.py .venv/bin/python keys.json config.json \
            secrets.example.yml /secrets/app/package.json id_rsa_test.go Makefile \
            .environment.ts tokens.json tokenizer.json serviceaccount.yaml api_key.py .env-sample \
            en/forgot-password.json reset_password.txt design-token.json apikey-service.yaml \
            src/secrets/aws/Makefile hybrid_rsa_bench.csv grid_dsa.csv";
        for path in paths.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
    }
}
