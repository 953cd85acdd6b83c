@rem Signs one file with a key that stays in a signing service. docs/packaging.md names the variables.
@call jsign --storetype "%SIGN_SERVICE%" --keystore "%SIGN_KEYSTORE%" --alias "%SIGN_ALIAS%" --storepass env:SIGN_PASSWORD --tsmode RFC3161 --tsaurl "%SIGN_TIMESTAMPS%" %1
