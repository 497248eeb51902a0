//! Which files look like secrets. Only the name and the folders tell, since reading a file to find
//! out is the very thing to avoid.

const NAMES: &str = ".env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf \
    .htpasswd .git-credentials .s3cfg .boto .dockercfg .vault-token .vault_pass .terraformrc kubeconfig";
const EXTENSIONS: &str =
    "env pem key p8 p12 pfx ppk jks keystore keytab kdbx ovpn secret secrets tfvars tfstate";
/// Whatever is in these, at any depth.
const FOLDERS: &str = ".ssh .gnupg .aws .azure .kube .password-store .secrets";
const PATH_ENDINGS: &str = "/.docker/config.json /gh/hosts.yml /.codex/auth.json /fable/keys.json \
    /rclone/rclone.conf /.claude.json /etc/shadow";
/// These name a secret only on a data file: `secrets.rs` is code.
const STEMS: &str = "secret secrets credentials passwords";
const STEM_STARTS: &str = "id_rsa id_dsa id_ecdsa id_ed25519 client_secret service-account-key \
    service_account application_default_credentials";
const DATA_EXTENSIONS: &str = "json yaml yml toml ini cfg conf properties xml txt csv";
/// A part of a name that marks a file as meant for sharing.
const PUBLIC_PARTS: &str = "example examples sample template tmpl tpl dist defaults schema pub";
const BACKUP_ENDINGS: [&str; 5] = ["~", ".bak", ".backup", ".old", ".orig"];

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
    let last_word = stem.rsplit(['.', '-', '_']).next().unwrap_or(stem);
    let looks_secret = has(NAMES, name)
        || has(EXTENSIONS, extension)
        || name.starts_with(".env.")
        || name.starts_with(".env-")
        || name.starts_with(".env_")
        || (is_data && (has(STEMS, last_word) || folder.ends_with("/secrets")))
        || (is_data && STEM_STARTS.split(' ').any(|start| stem.starts_with(start)))
        || folder.split('/').any(|one| has(FOLDERS, one))
        || PATH_ENDINGS.split(' ').any(|ending| path.ends_with(ending));
    looks_secret && !name.split(['.', '-', '_']).any(|part| has(PUBLIC_PARTS, part))
}

#[cfg(test)]
mod tests {
    use super::is_secret_file;

    #[test]
    fn keys_and_credentials_are_secrets() {
        let paths = ".env /p/.env.local /p/.ENV prod.env .env.bak .env~ deploy.pem tls/server.key \
            /h/.ssh/work id_ed25519 /h/.aws/credentials config/secrets.yml secrets/db_password \
            .credentials.json gcp-credentials.json C:/u/.npmrc /h/.docker/config.json \
            terraform.tfstate.backup client_secret_12.json /h/.config/fable/keys.json";
        for path in paths.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn examples_public_keys_and_code_are_not() {
        let paths = ".env.example .env.local.sample example.env /h/.ssh/id_rsa.pub src/secrets.rs \
            src/secrets/mod.rs docs/secrets.md env.py .venv/bin/python keys.json config.json \
            secrets.example.yml /secrets/app/package.json id_rsa_test.go Makefile";
        for path in paths.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
    }
}
