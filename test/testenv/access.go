package testenv

import (
	"context"
	"fmt"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// EnsureNamespace creates a namespace unless it exists.
func (e *Env) EnsureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := e.Clientset.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// ServiceAccountConfig returns a configuration whose only credential is a token
// that the API server issued for an existing ServiceAccount.
func (e *Env) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	token, err := e.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	cfg := rest.AnonymousClientConfig(e.Config)
	cfg.BearerToken = token.Status.Token
	return cfg, nil
}

// TokenSecret returns the data of a ServiceAccount's token Secret, once it is
// filled in. Without kube-controller-manager the token is requested instead.
func (e *Env) TokenSecret(ctx context.Context, namespace, name string) (data map[string][]byte, err error) {
	err = Eventually(ctx, func(ctx context.Context) error {
		secret, err := e.Clientset.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if data = secret.Data; e.controllerManager() == "" {
			cfg, err := e.ServiceAccountConfig(ctx, namespace, secret.Annotations[corev1.ServiceAccountNameKey])
			if err != nil {
				return err
			}
			data = map[string][]byte{corev1.ServiceAccountTokenKey: []byte(cfg.BearerToken)}
		}
		if len(data) == 0 {
			return fmt.Errorf("the Secret %s is empty", name)
		}
		return nil
	})
	return data, err
}

// ServiceAccountKubeconfig returns the path of a file that holds a ServiceAccountConfig.
func (e *Env) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	cfg, err := e.ServiceAccountConfig(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	return e.WriteKubeconfig(cfg)
}

// WriteKubeconfig saves cfg's address and credentials in a new file under Dir,
// and returns its path.
func (e *Env) WriteKubeconfig(cfg *rest.Config) (string, error) {
	const name = "test"
	data, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cfg.Host, CertificateAuthorityData: cfg.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			name: {Token: cfg.BearerToken, ClientCertificateData: cfg.CertData, ClientKeyData: cfg.KeyData},
		},
	})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(e.Dir, "*.kubeconfig")
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return "", err
	}
	return file.Name(), os.WriteFile(file.Name(), data, 0o600)
}
