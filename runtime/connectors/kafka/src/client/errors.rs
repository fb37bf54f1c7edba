//! librdkafka's errors, and what they mean for a job.

use std::ffi::NulError;

use rdkafka::bindings as sys;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as ErrorCode};
use seatunnel_api::{Code, Fault};

use super::handles::text;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) code: ErrorCode,
    pub(crate) text: String,
}

impl From<ErrorCode> for Failure {
    fn from(code: ErrorCode) -> Self {
        Self { code, text: code.to_string() }
    }
}

impl From<NulError> for Failure {
    fn from(_: NulError) -> Self {
        Self { code: ErrorCode::InvalidArgument, text: "a name holds a zero byte".to_owned() }
    }
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        match (error.rdkafka_error_code(), error) {
            (Some(code), _) => code.into(),
            // Its own text has the value, which may be a password.
            (_, KafkaError::ClientConfig(_, text, ..) | KafkaError::ClientCreation(text)) => {
                Self { code: ErrorCode::InvalidArgument, text }
            }
            (_, other) => Self { code: ErrorCode::Fail, text: other.to_string() },
        }
    }
}

impl Failure {
    pub(super) fn check(code: sys::rd_kafka_resp_err_t) -> Result<(), Self> {
        match code.into() {
            ErrorCode::NoError => Ok(()),
            code => Err(code.into()),
        }
    }

    /// # Safety
    /// `error` is null or alive.
    pub(super) unsafe fn check_error(error: *const sys::rd_kafka_error_t) -> Result<(), Self> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let (code, text) =
            unsafe { (sys::rd_kafka_error_code(error), text(sys::rd_kafka_error_string(error))) };
        Err(Self { code: code.into(), text })
    }

    #[must_use]
    pub(super) fn of(self, what: impl std::fmt::Display) -> Self {
        Self { text: format!("{what}: {}", self.text), ..self }
    }

    /// Whether a broker does not take the client's credentials, or the client the broker's.
    pub(super) fn is_refusal(&self) -> bool {
        use ErrorCode::{Authentication, SSL, SaslAuthenticationFailed, UnsupportedSASLMechanism};
        // librdkafka has the same code for a SASL handshake that got no answer.
        let is_unanswered = self.text.contains("mechanism handshake failed: Local: ");
        matches!(self.code, SaslAuthenticationFailed | UnsupportedSASLMechanism)
            || self.code == Authentication && !is_unanswered
            || self.code == SSL && self.text.contains("certificate")
    }

    /// Whether no broker answered.
    pub(super) fn is_silence(&self) -> bool {
        use ErrorCode as E;
        matches!(
            self.code,
            E::BrokerTransportFailure
                | E::AllBrokersDown
                | E::OperationTimedOut
                | E::TimedOutQueue
                | E::MessageTimedOut
                | E::Resolve
        )
    }

    /// Whether it only follows from an earlier failure of the producer.
    pub(super) fn is_consequence(&self) -> bool {
        use ErrorCode::{Fatal, PurgeInflight, PurgeQueue, State};
        matches!(self.code, Fatal | State | PurgeQueue | PurgeInflight)
    }

    /// Whether the same request may succeed once the cluster has settled.
    pub(super) fn may_pass(&self) -> bool {
        use ErrorCode as E;
        self.is_silence()
            || matches!(
                self.code,
                E::LeaderNotAvailable
                    | E::NotLeaderForPartition
                    | E::FencedLeaderEpoch
                    | E::UnknownLeaderEpoch
                    | E::OffsetNotAvailable
                    | E::RequestTimedOut
                    | E::NetworkException
                    | E::DestroyBroker
                    | E::WaitingForCoordinator
                    | E::CoordinatorLoadInProgress
                    | E::CoordinatorNotAvailable
                    | E::UnstableOffsetCommit
            )
    }

    pub(crate) fn fault(&self, action: &str) -> Fault {
        use ErrorCode as E;
        let (code, hint) = match self.code {
            E::SSL if self.is_refusal() => (
                Code::AccessDenied,
                "check the trust store, the key store and the broker's name in its certificate",
            ),
            _ if self.is_refusal() => {
                (Code::AccessDenied, "check `sasl.mechanism`, the user's name and the password")
            }
            E::TopicAuthorizationFailed
            | E::GroupAuthorizationFailed
            | E::ClusterAuthorizationFailed
            | E::TransactionalIdAuthorizationFailed => (
                Code::AccessDenied,
                "grant the account access to the topic, the group and the transactional ids",
            ),
            E::MessageSizeTooLarge | E::MessageBatchTooLarge | E::InvalidMessageSize => (
                Code::LimitExceeded,
                "for a large message, raise `max.request.size` in `kafka.config` and the topic's \
                 `max.message.bytes`; for small ones, set `batch.size` below the topic's limit",
            ),
            E::OffsetMetadataTooLarge => (
                Code::LimitExceeded,
                "set the brokers' `offset.metadata.max.bytes` to 4096 or more",
            ),
            E::InvalidRecord | E::InvalidTimestamp => (
                Code::BadData,
                "check the topic's rules: a compacted one needs `partition_key_fields`",
            ),
            E::BadMessage | E::BadCompression => {
                (Code::BadData, "the log is damaged there; start after that offset")
            }
            E::AutoOffsetReset | E::OffsetOutOfRange | E::LogTruncation => (
                Code::StateLost,
                "retention or a deletion has removed messages that were not read; set \
                 `skip_lost_messages = true` to go on without them",
            ),
            E::UnknownTopic | E::UnknownTopicOrPartition | E::InvalidTopic => {
                (Code::Io, "create the topic, or correct `topic`")
            }
            E::UnknownPartition => (Code::Io, "give the topic more partitions, or choose another"),
            E::InvalidTransactionTimeout => (
                Code::InvalidOption,
                "set `transaction.timeout.ms` in `kafka.config` to the brokers' \
                 `transaction.max.timeout.ms`",
            ),
            E::UnknownMemberId | E::InvalidGroupId => (
                Code::InvalidOption,
                "set `consumer.group` to a group that no other consumer is a member of",
            ),
            E::Fenced | E::ProducerFenced | E::InvalidProducerEpoch => (
                Code::Unavailable,
                "an earlier attempt thawed, or a transaction outlived `transaction.timeout.ms`; \
                 if it recurs, lower `checkpoint.interval`",
            ),
            _ => (
                Code::Unavailable,
                "check `bootstrap.servers` and `security.protocol`, and that the brokers are up",
            ),
        };
        Fault::new(code, format!("{action}: {}", self.text)).hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handshake_that_gets_no_answer_is_no_refusal() {
        for (cause, expected) in [
            ("Local: Broker transport failure", Code::Unavailable),
            ("Local: Timed out", Code::Unavailable),
            ("Broker: Unsupported SASL mechanism", Code::AccessDenied),
        ] {
            let text = format!("SASL PLAIN mechanism handshake failed: {cause}");
            let failure = Failure { code: ErrorCode::Authentication, text };
            assert_eq!(failure.fault("cannot reach Kafka").code, expected, "{cause}");
        }
    }
}
